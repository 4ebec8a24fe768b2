#include "hfisim/model/logic/receive/eager_ring.h"

#include <algorithm>

#include "hfisim/base/layout/rhf.h"
#include "hfisim/model/logic/receive/bus_address.h"

namespace hfisim::rx {

void EagerRing::write_range(std::uint64_t value) {
  range_ = EntryRange{value};
  restart();
}

void EagerRing::restart() {
  head_ = 0;
  tail_ = {};
}

std::uint32_t EagerRing::buffers() const {
  return std::min(range_.entries(), rcvarray::kMaxEagerEntries);
}

EagerPosition EagerRing::next_buffer(EagerPosition position) const {
  return {.index = position.index + 1 == buffers() ? 0 : position.index + 1};
}

bool EagerRing::is_full_at(EagerPosition tail) const { return next_buffer(tail).index == head_; }

EagerPlacement EagerRing::place(std::uint32_t length_bytes, std::uint64_t control,
                                const RcvArray& entries) const {
  const std::uint32_t buffer_bytes = rcvarray::size_bytes(reg::ctxt_ctrl::EgrBufSize::get(control));
  if (buffers() == 0 || length_bytes > buffer_bytes) {
    return {.outcome = EagerPlacement::kNeverFits, .tail_afterwards = tail_};
  }

  EagerPosition at = tail_;
  if (!is_full_at(at) && at.offset_units * rhf::kEgrOffsetUnitBytes + length_bytes > buffer_bytes) {
    at = next_buffer(at);
  }
  if (is_full_at(at)) return {.outcome = EagerPlacement::kFull, .tail_afterwards = at};

  const Buffer buffer = entries.buffer(range_, at.index);
  if (buffer.size_bytes < buffer_bytes) {
    return {.outcome = EagerPlacement::kBadEntry, .tail_afterwards = at};
  }

  const EagerPosition end{at.index,
                          at.offset_units + divide_up(length_bytes, rhf::kEgrOffsetUnitBytes)};
  const bool one_per_buffer = reg::ctxt_ctrl::OnePacketPerEgrBuffer::get(control) != 0;
  return {.outcome = EagerPlacement::kPlaced,
          .at = at,
          .address = address_at(buffer.address, at.offset_units * rhf::kEgrOffsetUnitBytes),
          .tail_afterwards = one_per_buffer ? next_buffer(at) : end};
}

}  // namespace hfisim::rx
