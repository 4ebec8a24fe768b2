// Copies between one contiguous range and a list of buffers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "hfisim/base/bytes.h"

namespace hfisim {

template <class Range>
std::size_t total_bytes(std::span<const Range> buffers) {
  std::size_t total = 0;
  for (const Range& buffer : buffers) total += buffer.size();
  return total;
}

/// Copies as much of `from` as fits in `to` from `offset` on, and says how much that was.
inline std::size_t copy_clipped(ConstBytes from, Bytes to, std::size_t offset = 0) {
  if (offset >= to.size()) return 0;
  const std::size_t length = std::min(from.size(), to.size() - offset);
  std::copy_n(from.data(), length, to.data() + offset);
  return length;
}

/// Both stop when either side runs out.
inline void gather(std::span<const ConstBytes> from, Bytes to) {
  for (const ConstBytes buffer : from) to = to.subspan(copy_clipped(buffer, to));
}
inline void scatter(ConstBytes from, std::span<const Bytes> to) {
  for (const Bytes buffer : to) from = from.subspan(copy_clipped(from, buffer));
}

}  // namespace hfisim
