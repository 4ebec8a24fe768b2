// Copies of packets that must wait. The driver's own buffer always goes back at the next poll, so
// no packet can use those up (RXD-2, RXD-W6).
#pragma once

#include <map>
#include <optional>
#include <utility>

#include "hfisim/host/common/scatter_gather.h"
#include "hfisim/host/rxd/context.h"

namespace hfisim::rxd {

class Copy {
 public:
  Copy(Context& context, ConstBytes bytes) : Copy(context, std::span(&bytes, 1)) {}
  Copy(Context& context, std::span<const ConstBytes> pieces)
      : size_bytes_(total_bytes(pieces)), buffer_(context.buffers.take(size_bytes_)) {
    gather(pieces, buffer_.bytes());
    context.driver.spend(Work::kCopy, size_bytes_);
  }
  [[nodiscard]] ConstBytes bytes() const { return buffer_.bytes().first(size_bytes_); }

 private:
  std::size_t size_bytes_;
  Buffer buffer_;
};

/// One peer's starts by sequence, or one transfer's data by segment (RXD-12, RXD-20). It holds
/// nothing unless Config::nack is set.
class EarlyPackets {
 public:
  explicit EarlyPackets(Context& context) : context_(context), copies_(&context.memory) {}
  EarlyPackets(const EarlyPackets&) = delete;
  EarlyPackets& operator=(const EarlyPackets&) = delete;
  ~EarlyPackets() { clear(); }

  void hold(std::uint64_t place, ConstBytes bytes) {
    const std::size_t limit = context_.config.held_packet_limit.value_or(Config::kUsualHeldPackets);
    if (!context_.config.nack || context_.early_packets >= limit) return;
    if (!copies_.try_emplace(place, context_, bytes).second) return;
    ++context_.early_packets;
    ++context_.counters.held_packets;
  }

  std::optional<Copy> take(std::uint64_t place) {
    auto entry = copies_.extract(place);
    if (!entry) return std::nullopt;
    --context_.early_packets;
    return std::move(entry.mapped());
  }

  void clear() {
    context_.early_packets -= copies_.size();
    copies_.clear();
  }

 private:
  Context& context_;
  std::pmr::map<std::uint64_t, Copy> copies_;
};

}  // namespace hfisim::rxd
