#include "hfisim/host/psm/transmitter.h"

#include <algorithm>

namespace hfisim::psm {

void Transmitter::submit(PacketSource& source, Wait engine) {
  if (source.link_.linked()) return;
  if (has_waiters(engine)) {
    queue(engine).push_back(source.link_);
  } else {
    run(source);
  }
}

void Transmitter::send_control(PacketSource& source) { run(source); }

void Transmitter::defer_control(PacketSource& source) {
  if (!source.link_.linked()) queue(Wait::kControl).push_back(source.link_);
}

void Transmitter::run(PacketSource& source) {
  source.link_.unlink();
  const Wait reason = source.transmit();
  if (reason == Wait::kNothing) return;
  queue(reason).push_back(source.link_);
  last_tried_ = context_.now;
}

void Transmitter::progress() {
  if (idle()) return;
  if (context_.now >= last_tried_ + retry_after_) {
    retry_after_ = std::min(2 * retry_after_, kLongestRetry);
  }
  serve_in_turn(Wait::kControl);
  serve_in_turn(Wait::kPio);
  // Each of these waits for a request of its own, so there are few, and none holds up another.
  const PacketSource* last = queue(Wait::kEarlierDma).back();
  for (bool more = last != nullptr; more;) {
    PacketSource& source = *queue(Wait::kEarlierDma).front();
    more = &source != last;
    run(source);
  }
  serve_in_turn(Wait::kDma);
}

// A source that could send nothing keeps its turn, so that small packets cannot starve large ones.
void Transmitter::serve_in_turn(Wait engine) {
  while (PacketSource* source = queue(engine).front()) {
    const std::uint64_t sent_before = requests_sent_;
    run(*source);
    if (queue(engine).back() != source) continue;
    if (requests_sent_ == sent_before) queue(engine).push_front(source->link_);
    return;
  }
}

bool Transmitter::send_pio(const Header& header, ConstBytes payload) {
  if (!context_.driver.send_pio(header, payload)) {
    ++context_.counters.pio_busy_cnt;
    return false;
  }
  note_sent();
  return true;
}

std::optional<SdmaTicket> Transmitter::send_dma(const SdmaSend& request) {
  std::optional<SdmaTicket> ticket;
  if (context_.driver.sdma_in_flight() < context_.config.dma_requests) {
    ticket = context_.driver.send_sdma(request);
  }
  if (ticket) {
    note_sent();
  } else {
    ++context_.counters.writev_busy_cnt;
  }
  return ticket;
}

void Transmitter::note_sent() {
  context_.driver.spend(Work::kSend);
  ++requests_sent_;
  retry_after_ = kFirstRetry;
}

bool Transmitter::has_waiters(Wait reason) const {
  return !queues_[static_cast<std::size_t>(reason)].empty();
}

bool Transmitter::idle() const {
  return std::ranges::all_of(queues_, &LinkedList<PacketSource>::empty);
}

Deadline Transmitter::deadline() const { return idle() ? Deadline{} : last_tried_ + retry_after_; }

}  // namespace hfisim::psm
