// What the makers of random packets and of random register accesses share.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>

#include "hfisim/base/layout/receive_registers.h"
#include "hfisim/base/layout/tid.h"
#include "hfisim/base/random.h"
#include "hfisim/model/logic/receive/receive_logic.h"

namespace hfisim::check {

class Dice : public RandomStream {
 public:
  using RandomStream::RandomStream;

  std::uint32_t under(std::uint32_t bound) { return static_cast<std::uint32_t>(below(bound)); }
  bool one_in(std::uint32_t odds) { return below(odds) == 0; }
  /// Braces fix the order in which the choices are worked out, so they too may be random.
  template <class T = std::uint32_t>
  T pick(std::initializer_list<std::type_identity_t<T>> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <class T, std::size_t Size>
  T among(const std::array<T, Size>& choices) {
    return choices[below(Size)];
  }
};

/// A flood has this many packets, and as many accesses, offered or in the core. No stream is
/// ever held outright, so a deep FIFO with no full check can pass: seeds 1 to 3 each overrun one of
/// 256 entries or 512 responses, and none overruns one of twice that depth.
inline constexpr std::uint32_t kFloodDepth = 1024;

/// A long queue and ring for one context. The host cannot write their tails, so only traffic enough
/// to go round brings them to the wrap.
struct Lap {
  std::uint32_t queue_count = 0;  ///< RcvHdrCnt
  std::uint32_t entry_code = 0;
  std::uint32_t eager_groups = 0;
};

/// A stretch of traffic with one character. It keeps to a few contexts, flows and TIDs, so that
/// packets and accesses meet.
struct Episode {
  std::uint32_t packets = 0;
  std::array<std::uint32_t, 3> contexts{};
  std::array<std::uint32_t, 3> flows{};
  std::array<std::uint32_t, 3> tids{};
  std::optional<Lap> lap;
  /// Work is offered without waiting for earlier work, so only the core's `ready` limits it.
  bool is_flood = false;
  double eager_share = 0;
  double damage = 0;     ///< chance that a packet has something wrong with it
  double disorder = 0;   ///< chance that an expected packet is out of sequence
  double meddling = 0;   ///< chance, for each packet, of an access that aims at one in flight
  double attention = 0;  ///< chance, for each packet, that the host empties a queue or a ring
  std::uint32_t longest_gap_cycles = 0;
};

/// One context's registers, as all that has retired left them.
class ContextView {
 public:
  ContextView(const ReceiveLogic& state, std::uint32_t number) : state_(state), number_(number) {}

  [[nodiscard]] std::uint64_t kernel(reg::Kernel offset) const {
    return state_.read(reg::kernel(number_, offset));
  }
  [[nodiscard]] std::uint32_t user(reg::User offset) const {
    return static_cast<std::uint32_t>(state_.read(reg::user(number_, offset)));
  }
  [[nodiscard]] std::uint64_t flow(std::uint32_t flow) const {
    return state_.read(reg::user(number_, reg::tidflow(flow)));
  }
  template <class Bits>
  [[nodiscard]] std::uint32_t control() const {
    return Bits::get(kernel(reg::kRcvCtxtCtrl));
  }
  /// The RcvArray index of an entry of the eager or the expected range. It may be past the end.
  [[nodiscard]] std::uint32_t array_index(reg::Kernel range, std::uint32_t entry) const {
    return reg::RangeBaseGroups::get(kernel(range)) * rcvarray::kGroupEntries + entry;
  }
  [[nodiscard]] std::uint32_t tid_bytes(std::uint32_t entry) const {
    const std::uint32_t index = array_index(reg::kRcvTidCtrl, entry);
    return rcvarray::size_bytes(rcvarray::RtBufSize::get(state_.read(reg::rcvarray(index))));
  }
  [[nodiscard]] std::uint32_t eager_buffers() const {
    return std::min(reg::RangeGroups::get(kernel(reg::kRcvEgrCtrl)) * rcvarray::kGroupEntries,
                    rcvarray::kMaxEagerEntries);
  }
  [[nodiscard]] std::uint32_t eager_buffer_bytes() const {
    return rcvarray::size_bytes(control<reg::ctxt_ctrl::EgrBufSize>());
  }

 private:
  const ReceiveLogic& state_;
  std::uint32_t number_;
};

/// The first entry of the expected range that a header names.
inline std::uint32_t first_tid_entry(const Header& header) {
  return 2 * header.get<kdeth::Tid>() + (header.get<kdeth::TidCtrl>() == tidinfo::kOdd);
}

}  // namespace hfisim::check
