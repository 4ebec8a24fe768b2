#include "hfisim/driver/soft/link_credits.h"

#include <algorithm>

namespace hfisim::soft {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstProbeAfter = 25ms;
/// Credits lapse before anyone's second probe. So when probes fill the queue of a port that is not
/// being pumped, all the packets for it are already there, and only probes are lost.
constexpr Duration kLease = 2 * kFirstProbeAfter;
constexpr std::uint32_t kMostDoublings = 3;
// Silence is counted in probes, so that time in which this end was not pumped is not held against
// the peer.
constexpr std::uint32_t kProbesUntilSilent = 2;
constexpr std::uint32_t kProbesUntilGivenUp = 150;

}  // namespace

bool LinkCredits::is_plausible(const LinkHeader& header, bool has_records) const {
  return header.sent <= granted_ && (header.sent != 0 || !has_records) && header.taken <= sent_ &&
         header.limit >= header.taken && header.limit - header.taken <= kMostWindow;
}

void LinkCredits::on_heard(const LinkHeader& header, Instant now) {
  const bool is_progress =
      header.taken > acknowledged_ || header.limit > limit_ || header.is_answer;
  const bool brings_all_that_is_awaited = header.sent > taken_ && is_settled() && sent_ < limit_;
  if (is_progress || brings_all_that_is_awaited) {
    probe_at_.reset();
    unanswered_probes_ = 0;
    owes_probe_ = is_silent_ = false;
  }
  taken_ = std::max(taken_, header.sent);
  acknowledged_ = std::max(acknowledged_, header.taken);
  limit_ = std::max(limit_, header.limit);
  peer_window_ = std::max(peer_window_, header.limit - header.taken);
  lease_end_ = now + kLease;
  owes_answer_ |= header.is_probe;
  owes_credit_ |= header.is_probe || header.wants_credit;
}

LinkHeader LinkCredits::next_header(bool has_records, bool more_waits, std::size_t window) const {
  const std::uint64_t sent = sent_ + (has_records ? 1 : 0);
  const std::uint64_t left = limit_ - sent;
  const bool runs_low = left == 0 || (more_waits && left <= peer_window_ / 2);
  return {.sent = sent,
          .taken = taken_,
          .limit = std::max(granted_, taken_ + window),
          .wants_credit = has_records && runs_low && asked_at_ <= acknowledged_,
          .is_probe = owes_probe_,
          .is_answer = owes_answer_};
}

void LinkCredits::on_sent(const LinkHeader& header, std::size_t window) {
  sent_ = header.sent;
  granted_ = header.limit;
  if (header.wants_credit) asked_at_ = sent_;
  owes_probe_ = owes_answer_ = false;
  if (window != 0) owes_credit_ = false;
}

bool LinkCredits::on_time(Instant now, bool wants_to_send, bool awaits_pieces) {
  if (!wants_to_send && !awaits_pieces && is_settled()) {
    probe_at_.reset();
    unanswered_probes_ = 0;
    return false;
  }
  if (!probe_at_) probe_at_ = now + kFirstProbeAfter;
  const bool needs_lease = wants_to_send && now >= lease_end_ && unanswered_probes_ == 0;
  if (now < *probe_at_ && !needs_lease) return false;

  if (unanswered_probes_ == kProbesUntilGivenUp) {
    acknowledged_ = sent_;
    probe_at_.reset();
    unanswered_probes_ = 0;
    return true;
  }
  owes_probe_ = true;
  is_silent_ |= ++unanswered_probes_ >= kProbesUntilSilent;
  probe_at_ = now + kFirstProbeAfter * (1 << std::min(unanswered_probes_, kMostDoublings));
  return false;
}

}  // namespace hfisim::soft
