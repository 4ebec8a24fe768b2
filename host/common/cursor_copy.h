// Copies between one contiguous range and a place in a list of buffers. Each stops at the end of
// the list.
#pragma once

#include <cstdint>
#include <span>

#include "hfisim/host/common/buffer_cursor.h"
#include "hfisim/host/common/scatter_gather.h"

namespace hfisim {

template <class Range>
void skip(BufferCursor<Range>& cursor, std::uint64_t bytes) {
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

// The same from an offset, for short lists.
template <class Range>
void copy_out(std::span<const Range> from, std::uint64_t offset, Bytes to) {
  BufferCursor<Range> cursor(from);
  skip(cursor, offset);
  copy_out(cursor, to);
}

inline std::size_t copy_in(ConstBytes from, std::span<const Bytes> to, std::uint64_t offset) {
  BufferCursor<Bytes> cursor(to);
  skip(cursor, offset);
  return copy_in(from, cursor);
}

}  // namespace hfisim
