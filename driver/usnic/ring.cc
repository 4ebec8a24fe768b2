#include "hfisim/driver/usnic/ring.h"

#include <algorithm>

namespace hfisim::usnic {
namespace {

constexpr EventKind kBadCompletion{
    "bad_completion",
    "has written a completion that queue pair {0} cannot use: type {1}, queue {2}, index {3}"};

}  // namespace

NamedValues DriverCounters::values() const {
  return {{"drv_tx_datagrams", tx_datagrams},
          {"drv_tx_busy", tx_busy},
          {"drv_rx_datagrams", rx_datagrams},
          {"drv_rx_crc", rx_crc},
          {"drv_rx_trunc", rx_trunc},
          {"drv_rx_bad_length", rx_bad_length},
          {"drv_rx_overwritten", rx_overwritten},
          {"drv_bad_completions", bad_completions}};
}

Ring::Ring(UsnicPort& port, reg::Block block, DriverCounters& counters, EventSink& events)
    : port_(port),
      counters_(counters),
      events_(events),
      block_(block),
      queue_(port.info().queue_pair),
      entries_(block == reg::Block::kWork ? port.info().geometry.work_entries
                                          : port.info().geometry.receive_entries) {
  const UsnicPortInfo& info = port.info();
  const UsnicGeometry& sizes = info.geometry;
  const std::uint32_t side = block == reg::Block::kWork ? 0 : 1;
  const std::uint64_t ring = side == 0 ? sizes.work_ring() : sizes.receive_ring();
  descriptors_ = info.memory.subspan(ring, std::size_t{entries_} * kEntryBytes);
  completions_ = CompletionReader(info.memory.subspan(
      sizes.completion_ring(side), std::size_t{sizes.completion_entries} * kEntryBytes));

  const std::uint32_t cq_index = 2 * queue_ + side;
  const std::uint32_t cq = reg::address(reg::Block::kCompletion, cq_index, 0);
  port.write_register(cq + reg::kRingBase, info.bus_address + sizes.completion_ring(side));
  port.write_register(cq + reg::kRingSize, sizes.completion_entries);
  port.write_register(cq + reg::kColourEnable, 1);
  port.write_register(cq + reg::kCqTailColour, 1);
  port.write_register(cq + reg::kCqEntryEnable, 1);

  const std::uint32_t queue = reg::address(block, queue_, 0);
  port.write_register(queue + reg::kRingBase, info.bus_address + ring);
  port.write_register(queue + reg::kRingSize, entries_);
  port.write_register(queue + reg::kCqIndex, cq_index);
  port.write_register(queue + reg::kEnable, 1);
}

std::uint8_t* Ring::newest() const {
  return &descriptors_[std::size_t{index_at(in_use_ - 1)} * kEntryBytes];
}

void Ring::push(const Entry& descriptor) {
  ++in_use_;
  std::ranges::copy(descriptor, newest());
}

void Ring::ring_doorbell(std::uint64_t value) {
  port_.write_register(reg::address(block_, queue_, reg::kPostedIndex), value);
}

void Ring::regain(std::uint32_t count) {
  oldest_ = index_at(count);
  in_use_ -= count;
}

std::optional<std::uint32_t> Ring::position_of(const Entry& completion) const {
  const std::uint8_t* entry = completion.data();
  const std::uint32_t index = cq::CompletedIndex::get(entry);
  const std::uint32_t position = (index - oldest_) & (entries_ - 1);  // VIC-4
  const bool is_ours =
      cq::Type::get(entry) == (block_ == reg::Block::kWork ? cq::kSend : cq::kReceive) &&
      cq::QueueNumber::get(entry) == queue_ && index < entries_ && position < in_use_;
  return is_ours ? std::optional{position} : std::nullopt;
}

std::optional<Ring::Completed> Ring::next_completion() {
  while (const std::optional<Entry> completion = completions_.next()) {
    if (const auto position = position_of(*completion)) return Completed{*completion, *position};
    const std::uint8_t* entry = completion->data();
    ++counters_.bad_completions;
    events_.record(kBadCompletion, {queue_, cq::Type::get(entry), cq::QueueNumber::get(entry),
                                    cq::CompletedIndex::get(entry)});
  }
  return std::nullopt;
}

std::uint32_t Ring::completed_unread() const {
  std::uint32_t count = 0;
  CompletionReader ahead = completions_;
  while (const std::optional<Entry> completion = ahead.next()) {
    if (const auto position = position_of(*completion)) count = *position + 1;
  }
  return count;
}

}  // namespace hfisim::usnic
