#include "hfisim/driver/usnic/completion_reader.h"

#include <algorithm>

#include "hfisim/driver/api/acquire.h"

namespace hfisim::usnic {

Entry CompletionReader::entry_at(std::size_t offset) const {
  Entry entry{};
  // The colour is read before the bytes that it announces.
  entry.back() = load_acquire(&ring_[offset + kEntryBytes - 1]);
  std::copy_n(&ring_[offset], kEntryBytes - 1, entry.begin());
  return entry;
}

std::optional<Entry> CompletionReader::next() {
  Entry entry = entry_at(offset_);
  if (cq::Colour::get(entry.data()) != colour_) {
    // After an odd number of extra laps the colour looks old, and only the entry behind tells.
    if (entry_at((offset_ - kEntryBytes) & (ring_.size() - 1)) == previous_) return std::nullopt;
    entry = entry_at(offset_);
    colour_ = cq::Colour::get(entry.data());
  }
  offset_ = (offset_ + kEntryBytes) & (ring_.size() - 1);
  if (offset_ == 0) colour_ ^= 1;
  return previous_ = entry;
}

}  // namespace hfisim::usnic
