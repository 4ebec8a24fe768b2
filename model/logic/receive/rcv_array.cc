#include "hfisim/model/logic/receive/rcv_array.h"

#include <algorithm>

#include "hfisim/model/logic/receive/bus_address.h"

namespace hfisim::rx {

std::uint64_t RcvArray::read(std::uint32_t index) const {
  const std::uint32_t page = index / kPageEntries;
  return page < pages_.size() && !pages_[page].empty() ? pages_[page][index % kPageEntries] : 0;
}

void RcvArray::write(std::uint32_t index, std::uint64_t value) {
  if (index >= reg::kRcvArrayEntries || rcvarray::RtWriteEnable::get(value) == 0) return;
  const std::uint32_t page = index / kPageEntries;
  if (page >= pages_.size()) pages_.resize(page + 1);
  pages_[page].resize(kPageEntries);
  pages_[page][index % kPageEntries] =
      value & (rcvarray::RtAddr::kMask | rcvarray::RtBufSize::kMask);
}

Buffer RcvArray::buffer(EntryRange range, std::uint32_t index) const {
  const std::uint64_t entry = index < range.entries() ? read(range.base() + index) : 0;
  return {.address = rcvarray::RtAddr::get(entry) * kPageBytes,
          .size_bytes = rcvarray::size_bytes(rcvarray::RtBufSize::get(entry))};
}

std::optional<PayloadWrites> RcvArray::place_expected(EntryRange range, const Header& header,
                                                      std::uint32_t length_bytes) const {
  const std::uint32_t control = header.get<kdeth::TidCtrl>();
  const std::uint32_t even = 2 * header.get<kdeth::Tid>();
  const Buffer first = buffer(range, control == tidinfo::kOdd ? even + 1 : even);
  const Buffer second = control == tidinfo::kBoth ? buffer(range, even + 1) : Buffer{};
  if (first.size_bytes == 0 || (control == tidinfo::kBoth && second.size_bytes == 0)) {
    return std::nullopt;
  }

  const std::uint32_t offset = header.tid_offset_bytes();
  if (offset + length_bytes > first.size_bytes + second.size_bytes) return std::nullopt;

  PayloadWrites writes;
  if (length_bytes == 0) return writes;
  if (offset >= first.size_bytes) {
    writes[0] = {address_at(second.address, offset - first.size_bytes), length_bytes};
    return writes;
  }
  const std::uint32_t in_first = std::min(length_bytes, first.size_bytes - offset);
  writes[0] = {address_at(first.address, offset), in_first};
  if (in_first < length_bytes) writes[1] = {second.address, length_bytes - in_first};
  return writes;
}

}  // namespace hfisim::rx
