// Where a transfer's bytes lie: in the application's buffers, or in memory that it has exposed.
#pragma once

#include <array>
#include <optional>

#include "hfisim/host/common/buffer_cursor.h"
#include "hfisim/host/common/scatter_gather.h"
#include "hfisim/host/rxd/wire.h"

namespace hfisim::rxd {

/// All three stop at the end of the buffers.
template <class Range>
void skip(BufferCursor<Range>& cursor, std::size_t bytes) {
  for (Range piece = cursor.take(bytes); !piece.empty(); piece = cursor.take(bytes)) {
    bytes -= piece.size();
  }
}

template <class Range>
void copy_out(BufferCursor<Range>& from, Bytes to) {
  for (Range piece = from.take(to.size()); !piece.empty(); piece = from.take(to.size())) {
    to = to.subspan(copy_clipped(piece, to));
  }
}

/// Says how many bytes were stored.
inline std::size_t copy_in(ConstBytes from, BufferCursor<Bytes>& to) {
  const std::size_t offered = from.size();
  for (Bytes piece = to.take(from.size()); !piece.empty(); piece = to.take(from.size())) {
    from = from.subspan(copy_clipped(from, piece));
  }
  return offered - from.size();
}

/// Those beyond the list's length are empty.
using Regions = std::array<Bytes, kMaxRemoteRanges>;

/// Nothing unless every range passes. A key may be withdrawn, so each packet asks anew.
inline std::optional<Regions> resolve(const MemoryKeys& keys, const OpHeader& header,
                                      Access wanted) {
  Regions regions;
  for (std::size_t index = 0; index < header.range_count; ++index) {
    const std::optional<Bytes> region = keys.resolve(header.range_list[index], wanted);
    if (!region) return std::nullopt;
    regions[index] = *region;
  }
  return regions;
}

inline BufferCursor<Bytes> cursor_at(const Regions& regions, std::size_t offset) {
  BufferCursor<Bytes> cursor(regions);
  skip(cursor, offset);
  return cursor;
}

}  // namespace hfisim::rxd
