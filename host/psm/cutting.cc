#include "hfisim/host/psm/cutting.h"

#include <algorithm>

#include "hfisim/base/layout/tid.h"
#include "hfisim/host/psm/route.h"
#include "hfisim/host/psm/wire.h"

namespace hfisim::psm {

void fill_eager(Block& block, ConstBytes payload, std::uint32_t offset_bytes,
                std::uint32_t fragment_bytes) {
  auto length = static_cast<std::uint32_t>(payload.size());
  block.packets = std::max(1U, divide_up(length, fragment_bytes));
  const std::uint32_t overlap = block.packets == 1 ? round_up(length, kDwordBytes) - length : 0;
  length += overlap;
  block.payload = {payload.data() - overlap, length};
  block.header.set<field::Offset>(offset_bytes - overlap)
      .set_payload_bytes(std::min(length, fragment_bytes));
}

TidCursor::TidCursor(ConstBytes payload, std::span<const std::uint32_t> tidinfo,
                     std::uint32_t entry_offset_bytes, std::uint32_t fragment_bytes,
                     std::uint32_t window_offset_bytes)
    : payload_(payload),
      tidinfo_(tidinfo),
      entry_offset_bytes_(entry_offset_bytes),
      fragment_bytes_(fragment_bytes),
      window_offset_bytes_(window_offset_bytes) {}

std::uint32_t TidCursor::next_packet_bytes() const {
  const std::uint32_t room = tidinfo::length_bytes(tidinfo_.front()) - entry_offset_bytes_;
  const std::uint32_t length = std::min(room, static_cast<std::uint32_t>(payload_.size()));
  return length > fragment_bytes_ ? fragment_bytes_ - entry_offset_bytes_ % kFragmentUnitBytes
                                  : length;
}

void TidCursor::skip_packet() {
  const std::uint32_t length = next_packet_bytes();
  payload_ = payload_.subspan(length);
  window_offset_bytes_ += length;
  entry_offset_bytes_ += length;
  if (entry_offset_bytes_ == tidinfo::length_bytes(tidinfo_.front())) {
    tidinfo_ = tidinfo_.subspan(1);
    entry_offset_bytes_ = 0;
  }
}

void TidCursor::fill(Block& block, std::uint32_t most_packets) {
  block.header.set<kdeth::Tid>(tidinfo::Tid::get(tidinfo_.front()))
      .set<kdeth::TidCtrl>(tidinfo::TidCtrl::get(tidinfo_.front()))
      .set_tid_offset(entry_offset_bytes_, entry_offset_bytes_ >= kdeth::kLargeOffsetBytes)
      .set<field::Offset>(window_offset_bytes_)
      .set_payload_bytes(next_packet_bytes());
  block.tidinfo = tidinfo_;
  const ConstBytes before = payload_;
  for (block.packets = 0; block.packets < most_packets && !at_end(); ++block.packets) skip_packet();
  block.payload = before.first(before.size() - payload_.size());
}

void trim(Block& block, std::uint32_t packets, std::uint32_t fragment_bytes) {
  const std::uint32_t offset_bytes = block.header.get<field::Offset>();
  if (block.tidinfo.empty()) {
    const std::uint32_t dropped_bytes = packets * fragment_bytes;
    fill_eager(block, block.payload.subspan(dropped_bytes), offset_bytes + dropped_bytes,
               fragment_bytes);
  } else {
    // Expected packets differ in length, so the cutting is replayed.
    TidCursor cursor(block.payload, block.tidinfo, block.header.tid_offset_bytes(), fragment_bytes,
                     offset_bytes);
    for (std::uint32_t packet = 0; packet < packets; ++packet) cursor.skip_packet();
    cursor.fill(block, block.packets - packets);
  }
  block.position += packets;
  block.was_trimmed = true;
  // The kernel leaves the header of a lone packet as it is (GBN-8).
  if (block.packets == 1) request_ack(block.header);
}

}  // namespace hfisim::psm
