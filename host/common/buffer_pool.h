// Scratch memory in power-of-two sizes, recycled so that a steady state allocates nothing.
// A buffer of a page or more starts on a page boundary, so what a NIC is told about it repeats.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "hfisim/base/bytes.h"

namespace hfisim {

class BufferPool;

struct ReturnBuffer {
  BufferPool* pool = nullptr;
  std::size_t size_bytes = 0;
  void operator()(std::uint8_t* memory) const noexcept;
};

class Buffer {
 public:
  Buffer() = default;
  /// At least as many as were asked for, holding leftovers. Empty for a default Buffer.
  [[nodiscard]] Bytes bytes() const {
    return {memory_.get(), memory_ ? memory_.get_deleter().size_bytes : 0};
  }

 private:
  friend BufferPool;
  Buffer(std::uint8_t* memory, ReturnBuffer home) : memory_(memory, home) {}
  std::unique_ptr<std::uint8_t, ReturnBuffer> memory_;
};

/// Must outlive its buffers.
class BufferPool {
 public:
  BufferPool() = default;
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  [[nodiscard]] Buffer take(std::size_t size_bytes);

 private:
  friend ReturnBuffer;
  struct Idle {
    Idle* next;
  };

  /// One stack for each power of two, threaded through the idle buffers themselves.
  std::array<Idle*, 64> idle_{};
};

}  // namespace hfisim
