#include "hfisim/scenarios/wire_check/grant.h"

#include <algorithm>

#include "hfisim/scenarios/wire_check/objection.h"

namespace hfisim::wire_check {
namespace {

using HeadBytes = Le16<0, 0, 8>;
using TailBytes = Le16<0, 8, 8>;
using EntryCount = Le16<2>;
using FirstOffset = Le32<4>;
using WindowOffset = Le32<8>;
using WindowLength = Le32<12>;
constexpr std::size_t kFixedBytes = 16;

using EntryPages = Le32<0, 0, 11>;
using EntryControl = Le32<0, 20, 2>;
using EntryPair = Le32<0, 22, 10>;

constexpr std::uint32_t kEvenHalf = 1;
constexpr std::uint32_t kOddHalf = 2;
constexpr std::uint32_t kBothHalves = 3;

}  // namespace

void Grant::read(const PsmPacket& cts) {
  const ConstBytes payload = cts.payload();
  const std::uint8_t* fields = payload.data();
  const std::size_t count = payload.size() < kFixedBytes ? 0 : EntryCount::get(fields);
  if (payload.size() < kFixedBytes + count * kDwordBytes) {
    object("TID-6", "has {} bytes of payload, too few for a grant of {} entries", payload.size(),
           count);
  }
  const std::uint32_t length = WindowLength::get(fields);
  const std::uint64_t end = std::uint64_t{WindowOffset::get(fields)} + length;
  if (end > cts.get<field::MessageLength>()) {
    object("TID-4", "grants up to byte {} of a message of {}", end,
           cts.get<field::MessageLength>());
  }
  first_offset_ = FirstOffset::get(fields);
  tid_bytes_ = length - std::min(length, HeadBytes::get(fields) + TailBytes::get(fields));

  entries_.clear();
  std::uint64_t covered = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const std::uint8_t* word = fields + kFixedBytes + index * kDwordBytes;
    const std::uint64_t begin = covered;
    covered += EntryPages::get(word) * kPageBytes;
    entries_.push_back({EntryPair::get(word), EntryControl::get(word), begin, covered});
  }
  // libpsm2 can grant a window with no payload (WK-31).
  if (tid_bytes_ != 0 && covered < std::uint64_t{first_offset_} + tid_bytes_) {
    object("TID-6", "grants {} bytes from offset {}, but its entries hold {}", tid_bytes_,
           first_offset_, covered);
  }
}

Grant::Entry Grant::merged(std::size_t index) const {
  const std::size_t even = entries_[index].control == kOddHalf && index > 0 ? index - 1 : index;
  if (even + 1 == entries_.size()) return entries_[index];
  const Entry& first = entries_[even];
  const Entry& second = entries_[even + 1];
  if (first.pair != second.pair || first.control != kEvenHalf || second.control != kOddHalf) {
    return entries_[index];
  }
  return {first.pair, kBothHalves, first.begin, second.end};
}

void Grant::check_place(const PsmPacket& data) const {
  const std::uint64_t offset = data.get<field::ExpOffset>();
  if (offset + data.length() > tid_bytes_) {
    object("TID-11", "ends at byte {} of a window of {}", offset + data.length(), tid_bytes_);
  }
  if (data.length() == 0) return;

  const std::uint64_t place = first_offset_ + offset;
  const auto found = std::ranges::upper_bound(entries_, place, {}, &Entry::end);
  const std::uint32_t control = data.get<kdeth::TidCtrl>();
  const Entry entry = control == found->control
                          ? *found
                          : merged(static_cast<std::size_t>(found - entries_.begin()));
  const std::uint32_t claimed =
      data.get<kdeth::Offset>() * kdeth::offset_unit_bytes(data.get<kdeth::Om>() != 0);
  if (data.get<kdeth::Tid>() != entry.pair || control != entry.control ||
      claimed != place - entry.begin) {
    object("TID-12",
           "puts byte {} of its window at TID {}, TIDCTRL {}, offset {}, but the grant has it at "
           "TID {}, TIDCTRL {}, offset {}",
           offset, data.get<kdeth::Tid>(), control, claimed, entry.pair, entry.control,
           place - entry.begin);
  }
  if (place + data.length() > entry.end) {
    object("TID-11", "runs {} bytes past the end of TID {}", place + data.length() - entry.end,
           entry.pair);
  }
}

}  // namespace hfisim::wire_check
