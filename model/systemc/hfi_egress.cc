#include "hfisim/model/systemc/hfi_egress.h"

#include <algorithm>
#include <utility>

namespace hfisim {

NamedValues EgressCounters::values() const {
  return {{"TxFlowStall", waits}, {"TxWait", static_cast<std::uint64_t>(waited.count())}};
}

HfiEgress::HfiEgress(SendLogic& logic, const HfiTiming& timing, Blocking reads, Probe* probe)
    : logic_(logic),
      probe_(probe),
      sdma_start_(whole_clocks(timing.sdma_start)),
      dma_reads_(timing.bus.bits_per_second),
      timer_("egress", [this] { pump(); }, reads) {}

void HfiEgress::notice(std::uint32_t sender) {
  if (senders_[sender].is_busy || senders_[sender].is_stalled || !logic_.has_work(sender)) return;
  senders_[sender].is_busy = true;
  if (probe_ != nullptr) probe_->woke(sender);
  const CoreClocks now = clock_now();
  if (reg::is_engine(sender)) {
    timer_.ring_by(starting_.push({now + sdma_start_, sender}).at);
  } else {
    const CoreClocks at = std::max(now, senders_[sender].not_before);
    ready_.push({at, sender});
    timer_.ring_by(std::max(at, wire_free_at_));
  }
}

void HfiEgress::set_stalled(std::uint32_t sender, bool stalled) {
  senders_.at(sender).is_stalled = stalled;
  notice(sender);
}

const Packet* HfiEgress::packet_to_send(std::uint32_t sender) {
  return senders_[sender].is_stalled ? nullptr : logic_.next_packet(sender);
}

void HfiEgress::pump() {
  while (!starting_.empty() && starting_.front().at <= clock_now()) prepare(starting_.pop().sender);
  while (!ready_.empty() && launch_next()) {
  }
  if (!starting_.empty()) timer_.ring_by(starting_.front().at);
}

void HfiEgress::prepare(std::uint32_t sender) {
  const std::uint32_t read_bytes = senders_[sender].is_stalled ? 0 : logic_.fetch(sender);
  if (packet_to_send(sender) == nullptr) {
    senders_[sender].is_busy = false;
    notice(sender);
    return;
  }
  const CoreClocks now = clock_now();
  const CoreClocks ready = read_bytes == 0 ? now : dma_reads_.book(read_bytes, now);
  ready_.push({std::max(ready, senders_[sender].not_before), sender});
}

bool HfiEgress::launch_next() {
  const CoreClocks now = clock_now();
  const auto [at, sender] = ready_.top();
  if (const CoreClocks earliest = std::max(at, wire_free_at_); earliest > now) {
    timer_.ring_by(earliest);
    return false;
  }
  // A stall, a restart or a halt may have taken the packet away.
  const Packet* const next = packet_to_send(sender);
  if (next != nullptr && !link_takes(next->size(), now)) return false;
  ready_.pop();
  if (Outgoing outgoing = next != nullptr ? logic_.take(sender) : Outgoing{}; outgoing.packet) {
    wire_free_at_ = link_->send(std::move(outgoing.packet), now);
    if (probe_ != nullptr) probe_->launched(next, sender, wire_free_at_ - now);
    senders_[sender].not_before = wire_free_at_ + outgoing.pause;
  }
  prepare(sender);
  return true;
}

bool HfiEgress::link_takes(std::size_t bytes, CoreClocks now) {
  const CoreClocks start = link_->earliest_send(bytes, now);
  if (start == now) {
    counters_.waited += now - std::exchange(waiting_since_, std::nullopt).value_or(now);
    return true;
  }
  if (start != kNotYetKnown) timer_.ring_by(start);
  if (!waiting_since_) {
    waiting_since_ = now;
    ++counters_.waits;
  }
  return false;
}

}  // namespace hfisim
