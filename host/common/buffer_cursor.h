// A place in a list of buffers, which moves forward at a cost that ignores how far it has come.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace hfisim {

/// `Range` is Bytes or ConstBytes. The list must outlive the cursor and its copies.
template <class Range>
class BufferCursor {
 public:
  explicit BufferCursor(std::span<const Range> buffers) : later_(buffers) {}

  /// Steps over the next contiguous bytes, at most `most_bytes` of them. Empty buffers are passed
  /// by, so an empty result means the end of the list, or that none were asked for.
  Range take(std::size_t most_bytes) {
    for (; current_.empty() && !later_.empty(); later_ = later_.subspan(1)) current_ = later_[0];
    const Range piece = current_.first(std::min(most_bytes, current_.size()));
    current_ = current_.subspan(piece.size());
    return piece;
  }

 private:
  Range current_;
  std::span<const Range> later_;
};

}  // namespace hfisim
