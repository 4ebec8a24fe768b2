#include "hfisim/scenarios/engine/script/header_queue_view.h"

#include <algorithm>

#include "hfisim/base/layout/rhf.h"

namespace hfisim {

std::vector<QueuedHeader> queued_headers(const HfiPort& port) {
  const HfiMappings& memory = port.mappings();
  const std::uint32_t entry_bytes = port.info().header_entry_bytes;
  std::vector<QueuedHeader> entries;
  for (std::uint32_t slot = 0; slot < port.info().header_queue_entries; ++slot) {
    const ConstBytes entry = memory.header_queue.subspan(slot * entry_bytes, entry_bytes);
    const auto flags = load<std::uint64_t>(entry.last(rhf::kBytes).data());
    if (flags == 0) break;  // never written
    const std::uint32_t offset = std::min(rhf::HdrqOffset::get(flags) * kDwordBytes, entry_bytes);
    entries.push_back({slot, flags, Header::of(entry.subspan(offset))});
  }

  // Without a tail, the oldest entry is where RcvSeq jumps.
  auto oldest = std::ranges::adjacent_find(entries, [](const auto& one, const auto& next) {
    return rhf::next_rcv_seq(rhf::RcvSeq::get(one.rhf)) != rhf::RcvSeq::get(next.rhf);
  });
  if (oldest != entries.end()) ++oldest;
  if (memory.header_tail != nullptr) {
    oldest = std::ranges::find(entries, *memory.header_tail * kDwordBytes / entry_bytes,
                               &QueuedHeader::slot);
  }
  std::ranges::rotate(entries, oldest);
  return entries;
}

}  // namespace hfisim
