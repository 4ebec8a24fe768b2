// Memory for a run's message buffers. Each buffer wants a certain place in a page, which malloc()
// would pay for with whole pages, and with a page fault and a TLB entry for each.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <vector>

#include "hfisim/base/bytes.h"

namespace hfisim {

class BufferArena {
 public:
  BufferArena() = default;
  ~BufferArena();
  BufferArena(const BufferArena&) = delete;
  BufferArena& operator=(const BufferArena&) = delete;

  /// Unspecified bytes that start `offset` past a multiple of `alignment`, which is a power of two
  /// up to a page. Throws std::bad_alloc.
  [[nodiscard]] Bytes take(std::size_t length_bytes, std::size_t offset,
                           std::size_t alignment = kPageBytes);
  /// A later take() of the same shape gets it, unless it is large.
  void give_back(Bytes taken, std::size_t alignment = kPageBytes) noexcept;

 private:
  struct Free {
    void operator()(std::uint8_t* memory) const { std::free(memory); }
  };
  using Chunk = std::unique_ptr<std::uint8_t, Free>;
  using Shape = std::array<std::size_t, 3>;  ///< the arguments of take()

  /// A regression's next run finds it still mapped.
  static thread_local Chunk spare_;

  std::vector<Chunk> chunks_;
  Bytes unused_;
  /// The newest of each shape. Its first bytes point at the one before.
  std::map<Shape, std::uint8_t*> given_back_;
};

}  // namespace hfisim
