// A pool's handle in one word: the index, and above it as much of the reuse count as fits. A stale
// word finds nothing until that part of the count has come round again.
#pragma once

#include <cstdint>
#include <type_traits>

#include "hfisim/base/field.h"
#include "hfisim/host/common/pool.h"

namespace hfisim {

/// With a `FirstIndex` of 1, no word is 0.
template <unsigned IndexBits, unsigned ReuseBits, std::uint32_t FirstIndex = 0>
struct HandleCode {
  using Index = Field<0, IndexBits>;
  using Reuse = Field<IndexBits, ReuseBits>;
  using Word = std::conditional_t<(IndexBits + ReuseBits <= 32), std::uint32_t, std::uint64_t>;

  static Word of(const Pooled& item) {
    return static_cast<Word>(Index::of(item.handle().index + FirstIndex) |
                             Reuse::of(item.handle().reuse));
  }
  static Handle handle(std::uint64_t word) {
    return {Index::get(word) - FirstIndex, Reuse::get(word)};
  }
  /// Null if the word is stale or was never given out.
  template <class T>
  static T* find(const Pool<T>& pool, std::uint64_t word) {
    return pool.find(handle(word), Reuse::kMax);
  }
};

/// A Sighting's claim, which is never 0.
using ClaimCode = HandleCode<32, 32, 1>;

}  // namespace hfisim
