#include "hfisim/host/rxr/srd/send_flow.h"

#include <algorithm>
#include <utility>

#include "hfisim/host/rxr/bins.h"

namespace hfisim::rxr::srd {
namespace {

/// A packet is taken as lost once one that left this many sendings later has arrived.
constexpr std::uint64_t kOvertakings = 3;

constexpr EventKind kOvertaken{"srd_resend",
                               "finds sequence {1} missing at node {0}, and resends it"};
constexpr EventKind kTimeout{"srd_timeout", "times out, and resends sequence {1} to node {0}"};

}  // namespace

SendFlow::SendFlow(Shared& shared, Client& client, PeerId peer, std::uint32_t first_window,
                   std::function<void(std::uint32_t)> on_timeout)
    : shared_(shared),
      client_(client),
      peer_(peer),
      first_window_(std::min(first_window, shared.config.window_packets)),
      on_timeout_(std::move(on_timeout)),
      window_(first_window_),
      timer_(shared.timers, [this] { time_out(); }) {}

Packet* SendFlow::due() {
  if (!retries_.empty() && has_room()) admit(*retries_.front());
  return on_wire_ < window_ || owes_resend_ ? unsent_.front() : nullptr;
}

bool SendFlow::has_room() const {
  return unsent_.empty() && on_wire_ < window_ &&
         (unresolved_.empty() || next_sequence_ - oldest()->header.sequence < kSpan);
}

void SendFlow::admit(Packet& packet) {
  packet.header.sequence = next_sequence_++;
  packet.stamp = 0;
  unresolved_.push_back(packet.unresolved);
  unsent_.push_back(packet.queue);
  // Already now, so that a driver that never takes the packet also leads to the retry limit.
  if (!timer_.armed()) timer_.arm(shared_.next_try(0));
}

void SendFlow::stamp(Packet& packet) const {
  packet.header.stamp = static_cast<std::uint16_t>(next_stamp_);
}

void SendFlow::on_sent(Packet& packet) {
  ++shared_.counters.packets_sent;
  if (packet.stamp != 0) ++shared_.counters.send_rexmit;
  packet.stamp = next_stamp_++;
  packet.queue.unlink();
  ++on_wire_;
  COVER(shared_.events, bins::kRecovery,
        {{next_sequence_ - oldest()->header.sequence == kSpan, "span_full"},
         {on_wire_ == window_, "window_full"}});
  COVER(shared_.events, bins::kWrap, {{packet.header.stamp == 0 && packet.stamp > 0, "stamp"}});
  owes_resend_ = false;
}

void SendFlow::on_report(const Header& header, const Report& report) {
  if (header.sequence > next_sequence_) {
    ++shared_.counters.malformed_packets;
    return;
  }
  window_ = std::clamp(report.window, 1U, shared_.config.window_packets);
  if (header.sequence == 0) return;  // nothing has arrived, so the stamp means nothing

  const auto sendings_ago = static_cast<std::uint16_t>(next_stamp_ - header.stamp);
  bool resolved_any = false;
  for (Packet& packet : unresolved_) {
    const std::uint64_t sequence = packet.header.sequence;
    const bool covered = sequence < header.sequence;
    if (covered && (report.delivered.test(sequence) || report.refused.test(sequence))) {
      resolve(packet, report.delivered.test(sequence));
      resolved_any = true;
    } else if (!packet.queue.linked() &&
               next_stamp_ - packet.stamp >= sendings_ago + kOvertakings) {
      shared_.events.record(kOvertaken, {peer_, sequence});
      COVER(shared_.events, bins::kRecovery, "overtaken");
      mark_lost(packet);
    } else if (!covered) {
      break;
    }
  }
  if (!resolved_any) return;
  timeouts_ = 0;
  if (unresolved_.empty()) {
    timer_.cancel();
  } else {
    timer_.arm(shared_.next_try(0));
  }
}

// RXR-2 and RXR-3.
void SendFlow::resolve(Packet& packet, bool delivered) {
  COVER(shared_.events, bins::kRecovery, {{packet.queue.linked(), "verdict_before_resend"}});
  if (!packet.queue.linked()) --on_wire_;
  packet.queue.unlink();
  packet.unresolved.unlink();
  if (delivered) {
    ++shared_.advances;
    if (packet.is_stuck) {
      --stuck_packets_;
      rests_ = 0;
    }
    client_.on_delivered(peer_, packet);
    shared_.packets.release(packet);
  } else if (packet.rnr_retries < shared_.config.rnr_retry) {
    ++packet.rnr_retries;
    COVER(shared_.events, bins::kBackOff, "retried");
    ++shared_.counters.rnr_retries;
    retries_.push_back(packet.queue);
  } else if (shared_.config.rnr_retry == kRetryForEver) {
    rest(packet);
  } else {
    packet.rnr_retries = 0;
    client_.on_refused(peer_, packet);
  }
}

void SendFlow::rest(Packet& packet) {
  COVER(shared_.events, bins::kBackOff, "rests");
  if (!std::exchange(packet.is_stuck, true)) ++stuck_packets_;
  resting_.push_back(packet.queue);
  if (!rest_timer_.armed()) rest_timer_.arm(shared_.next_try(rests_++));
}

void SendFlow::end_rest() {
  for (Packet& packet : resting_) {
    ++shared_.counters.rnr_retries;
    retries_.push_back(packet.queue);
  }
  on_timeout_(0);
}

void SendFlow::mark_lost(Packet& packet) {
  if (packet.queue.linked()) return;
  --on_wire_;
  unsent_.push_back(packet.queue);
}

void SendFlow::resend_all() {
  for (Packet& packet : unresolved_) mark_lost(packet);
}

// Only the oldest packet goes again, since the peer may merely be slow. Its stamp is far enough
// ahead that the answer shows which of the others are lost.
void SendFlow::time_out() {
  timer_.arm(shared_.next_try(++timeouts_));
  Packet& packet = *unresolved_.front();
  if (timeouts_ <= shared_.config.retry_limit && packet.stamp != 0) {
    ++shared_.counters.timeouts;
    COVER(shared_.events, bins::kRecovery, {{timeouts_ == 1, "first_timeout"}, "later_timeout"});
    shared_.events.record(kTimeout, {peer_, packet.header.sequence});
    mark_lost(packet);
    unsent_.push_front(packet.queue);
    next_stamp_ += kOvertakings;
  }
  owes_resend_ = true;
  on_timeout_(timeouts_);
}

void SendFlow::reset() {
  shared_.release_all(unresolved_);
  shared_.release_all(retries_);
  shared_.release_all(resting_);
  stuck_packets_ = 0;
  rests_ = 0;
  rest_timer_.cancel();
  next_sequence_ = 0;
  on_wire_ = timeouts_ = 0;
  window_ = first_window_;
  owes_resend_ = false;
  timer_.cancel();
}

}  // namespace hfisim::rxr::srd
