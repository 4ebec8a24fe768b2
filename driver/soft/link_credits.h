// The credits between this software HFI and one peer, both ways (docs/spec/soft-link.md). Every
// header restates cumulative counts, so any later datagram makes up for a lost one.
#pragma once

#include <cstdint>

#include "hfisim/base/time.h"
#include "hfisim/driver/soft/datagram_format.h"

namespace hfisim::soft {

/// The places in a port's queue that a peer may fill without credit: a probe, an answer, and
/// credits that were withheld.
inline constexpr std::size_t kUncreditedDatagrams = 3;
inline constexpr std::size_t kMostWindow = 256;

class LinkCredits {
 public:
  /// Whether the peer could have said this.
  [[nodiscard]] bool is_plausible(const LinkHeader& header, bool has_records) const;
  [[nodiscard]] std::uint64_t taken() const { return taken_; }
  void on_heard(const LinkHeader& header, Instant now);

  [[nodiscard]] bool may_send(Instant now) const { return sent_ < limit_ && now < lease_end_; }
  /// Whether a datagram is due even if it has no records. A `window` of 0 withholds credit.
  [[nodiscard]] bool owes_datagram(std::size_t window) const {
    return owes_probe_ || owes_answer_ || (owes_credit_ && window != 0);
  }
  [[nodiscard]] LinkHeader next_header(bool has_records, bool more_waits, std::size_t window) const;
  void on_sent(const LinkHeader& header, std::size_t window);

  /// Runs the probe timer. Returns true once the peer has been silent for so long that what is
  /// held for it counts as lost.
  [[nodiscard]] bool on_time(Instant now, bool wants_to_send, bool awaits_pieces);
  [[nodiscard]] Deadline deadline() const { return probe_at_; }

  /// The peer has taken, or lost, all that was sent.
  [[nodiscard]] bool is_settled() const { return acknowledged_ == sent_; }
  /// It is dead, or is not being pumped.
  [[nodiscard]] bool is_silent() const { return is_silent_; }

 private:
  // Towards the peer.
  std::uint64_t sent_ = 0;
  std::uint64_t acknowledged_ = 0;
  std::uint64_t limit_ = 0;
  std::uint64_t peer_window_ = 0;
  std::uint64_t asked_at_ = 0;  ///< the last datagram that wanted credit
  Instant lease_end_ = Instant::min();

  // From the peer.
  std::uint64_t taken_ = 0;
  std::uint64_t granted_ = 0;
  bool owes_credit_ = false;
  bool owes_answer_ = false;

  Deadline probe_at_;
  std::uint32_t unanswered_probes_ = 0;
  bool owes_probe_ = false;
  bool is_silent_ = false;
};

}  // namespace hfisim::soft
