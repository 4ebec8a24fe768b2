#include "hfisim/host/psm/transmitter.h"

#include <algorithm>
#include <utility>

#include "hfisim/host/psm/bins.h"
#include "hfisim/host/psm/route.h"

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
  COVER(context_.events, bins::kWait,
        {{reason == Wait::kPio, "pio"},
         {reason == Wait::kDma, "dma"},
         {reason == Wait::kControl, "control"},
         "earlier_dma"});
  queue(reason).push_back(source.link_);
  last_tried_ = context_.now;
}

void Transmitter::progress() {
  std::erase_if(copies_,
                [this](const Copy& copy) { return context_.driver.sdma_done(copy.ticket); });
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

bool Transmitter::send_pio(const Header& header, ConstBytes payload, std::uint16_t rate_clocks) {
  if (!needs_checksum(header)) return write_pio(header, payload, rate_clocks);
  const Copy copy = copy_of(header, payload);
  return write_pio(copy.header, copy.payload, rate_clocks);
}

std::optional<SdmaTicket> Transmitter::send_dma(const SdmaSend& request) {
  return request.packets == 1 && needs_checksum(request.header) ? submit_copy(request)
                                                                : submit_dma(request);
}

bool Transmitter::send_control_packet(const Header& header, ConstBytes payload) {
  if (context_.message_flow == kPioFlow) return send_pio(header, payload);
  return submit_copy({.header = header, .payload = payload}).has_value();
}

bool Transmitter::needs_checksum(const Header& header) const {
  return context_.config.checksum && opcode_of(header) != Opcode::kExpTid;
}

Transmitter::Copy Transmitter::copy_of(const Header& header, ConstBytes payload) {
  const std::size_t length = payload.size() + context_.trailer_bytes;
  Copy copy{.header = header, .storage = context_.buffers.take(length)};
  const Bytes bytes = copy.storage.bytes().first(length);
  context_.copy(payload, bytes);
  if (context_.config.checksum) append_checksum(copy.header, bytes);
  copy.payload = bytes;
  return copy;
}

std::optional<SdmaTicket> Transmitter::submit_copy(const SdmaSend& request) {
  Copy copy = copy_of(request.header, request.payload);
  const std::optional<SdmaTicket> ticket = submit_dma(
      {.header = copy.header,
       .payload = copy.payload,
       .fragment_bytes = round_up(std::max(1U, copy.header.payload_bytes()), kFragmentUnitBytes),
       .rate_clocks = request.rate_clocks});
  if (ticket && !copy.payload.empty()) {
    copy.ticket = *ticket;
    copies_.push_back(std::move(copy));
  }
  return ticket;
}

bool Transmitter::write_pio(const Header& header, ConstBytes payload, std::uint16_t rate_clocks) {
  if (!context_.driver.send_pio(header, payload, rate_clocks)) {
    ++context_.counters.pio_busy_cnt;
    return false;
  }
  note_sent();
  return true;
}

std::optional<SdmaTicket> Transmitter::submit_dma(const SdmaSend& request) {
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
