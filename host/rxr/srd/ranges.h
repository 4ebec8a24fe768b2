// The ranges of remote memory that one operation names, and the bytes behind them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "hfisim/host/common/buffer_cursor.h"
#include "hfisim/host/common/remote_memory.h"

namespace hfisim::rxr {

inline constexpr std::size_t kIovBytes = 24;

/// Calls `visit(piece, done)` for the `length` bytes from `offset` on, as far as the list goes.
template <class Range, class Visit>
void visit_pieces(std::span<const Range> buffers, std::uint64_t offset, std::size_t length,
                  Visit visit) {
  BufferCursor<Range> cursor(buffers);
  while (offset > 0) {
    const std::size_t skipped = cursor.take(offset).size();
    if (skipped == 0) return;
    offset -= skipped;
  }
  for (std::size_t done = 0; done < length;) {
    const Range piece = cursor.take(length - done);
    if (piece.empty()) return;
    visit(piece, done);
    done += piece.size();
  }
}

template <class Range>
void copy_out(std::span<const Range> from, std::uint64_t offset, Bytes to) {
  visit_pieces(from, offset, to.size(),
               [to](Range piece, std::size_t done) { std::ranges::copy(piece, &to[done]); });
}

/// What does not fit is thrown away.
inline void copy_in(ConstBytes from, std::span<const Bytes> to, std::uint64_t offset) {
  visit_pieces(to, offset, from.size(), [from](Bytes piece, std::size_t done) {
    std::copy_n(&from[done], piece.size(), piece.data());
  });
}

/// Ranges that have passed their checks. Keep it no longer than the call in progress.
using Exposed = std::array<Bytes, kMaxRemoteRanges>;

class Ranges {
 public:
  /// `count` is at most kMaxRemoteRanges.
  static Ranges read(const std::uint8_t* iovs, std::size_t count) {
    Ranges ranges;
    for (; count > 0; --count, iovs += kIovBytes) {
      ranges.add({load<std::uint64_t>(iovs), load<std::uint64_t>(iovs + 8),
                  load<std::uint64_t>(iovs + 16)});
    }
    return ranges;
  }

  void write(std::uint8_t* iovs) const {
    for (const RemoteRange& range : all()) {
      store<std::uint64_t>(iovs, range.address);
      store<std::uint64_t>(iovs + 8, range.length_bytes);
      store<std::uint64_t>(iovs + 16, range.key);
      iovs += kIovBytes;
    }
  }

  void add(const RemoteRange& range) { ranges_.at(count_++) = range; }
  [[nodiscard]] std::span<const RemoteRange> all() const { return {ranges_.data(), count_}; }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::size_t wire_bytes() const { return count_ * kIovBytes; }

  /// Sticks at the largest value, so that no sum wraps to a plausible one.
  [[nodiscard]] std::uint64_t total_bytes() const {
    std::uint64_t total = 0;
    for (const RemoteRange& range : all()) {
      total += std::min(range.length_bytes, std::numeric_limits<std::uint64_t>::max() - total);
    }
    return total;
  }

  [[nodiscard]] Ranges first(std::uint64_t length_bytes) const {
    Ranges clipped;
    for (RemoteRange range : all()) {
      range.length_bytes = std::min(range.length_bytes, length_bytes);
      length_bytes -= range.length_bytes;
      clipped.add(range);
    }
    return clipped;
  }

  /// Nothing unless every range passes (RXR-36).
  [[nodiscard]] std::optional<Exposed> resolve(const MemoryKeys& keys, Access wanted) const {
    Exposed memory;
    for (std::size_t index = 0; index < count_; ++index) {
      const std::optional<Bytes> bytes = keys.resolve(ranges_[index], wanted);
      if (!bytes) return std::nullopt;
      memory[index] = *bytes;
    }
    return memory;
  }

 private:
  std::array<RemoteRange, kMaxRemoteRanges> ranges_;
  std::size_t count_ = 0;
};

}  // namespace hfisim::rxr
