#include "hfisim/driver/usnic/sender.h"

#include <algorithm>
#include <utility>

namespace hfisim::usnic {
namespace {

/// Besides the last of each batch, so that a long batch frees descriptors as it goes.
constexpr SendTicket kFramesPerCompletion = 16;

}  // namespace

Sender::Sender(UsnicPort& port, DriverCounters& counters, EventSink& events)
    : port_(port),
      counters_(counters),
      ring_(port, reg::Block::kWork, counters, events),
      posted_(port.info().geometry.work_entries) {}

std::optional<SendTicket> Sender::send(const ethernet::Address& to, ConstBytes head,
                                       std::span<const ConstBytes> borrowed,
                                       std::size_t total_bytes) {
  if (ring_.room() <= borrowed.size()) {
    flush();
    port_.before_poll();
    reclaim();
    if (ring_.room() <= borrowed.size()) {
      ++counters_.tx_busy;
      return std::nullopt;
    }
  }

  const UsnicPortInfo& info = port_.info();
  const std::uint64_t offset = info.geometry.send_slot(ring_.next_index());
  const Bytes slot = info.memory.subspan(offset, ethernet::kHeaderBytes + head.size());
  ethernet::write_header(slot, info.address, to, total_bytes);
  std::copy_n(head.data(), head.size(), slot.begin() + ethernet::kHeaderBytes);
  port_.spend(Work::kCopy, head.size());
  push(info.bus_address + offset, slot.size(), false);
  for (const ConstBytes piece : borrowed) {
    if (!piece.empty()) push(port_.map(piece), piece.size(), true);
  }

  posted_[ring_.index_at(ring_.in_use() - 1)].ends_frame = true;
  wq::Eop::set(ring_.newest(), 1);
  if ((queued_ + 1) % kFramesPerCompletion == 0) wq::CqEntry::set(ring_.newest(), 1);
  ++counters_.tx_datagrams;
  return queued_++;
}

void Sender::push(BusAddress address, std::size_t length_bytes, bool is_mapping) {
  Entry descriptor = describe_buffer(address, length_bytes);
  wq::Mss::set(descriptor.data(), wq::kUsualMss);
  posted_[ring_.next_index()] = {.mapping = is_mapping ? std::optional{address} : std::nullopt};
  ring_.push(descriptor);
  ++unflushed_;
}

void Sender::flush() {
  if (unflushed_ == 0) return;
  std::uint8_t* last = ring_.newest();
  wq::CqEntry::set(last, 1);
  const bool has_hint = std::exchange(unflushed_, 0) == 1;  // VIC-2
  ring_.ring_doorbell(has_hint ? doorbell::with_hint(ring_.next_index(), load<std::uint64_t>(last),
                                                     BufferLength::get(last))
                               : ring_.next_index());
}

SendTicket Sender::reclaim() {
  while (const std::optional<Ring::Completed> completed = ring_.next_completion()) {
    for (std::uint32_t position = 0; position <= completed->position; ++position) {
      const Posted& posted = posted_[ring_.index_at(position)];
      if (posted.mapping) port_.unmap(*posted.mapping);
      if (posted.ends_frame) ++done_;
    }
    ring_.regain(completed->position + 1);
  }
  return done_;
}

}  // namespace hfisim::usnic
