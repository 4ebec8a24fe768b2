#include "hfisim/host/common/buffer_pool.h"

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

namespace hfisim {
namespace {

constexpr std::size_t kSmallestBytes = 32;

std::align_val_t alignment(std::size_t size_bytes) {
  return std::align_val_t{size_bytes >= kPageBytes ? kPageBytes : alignof(std::max_align_t)};
}

}  // namespace

void ReturnBuffer::operator()(std::uint8_t* memory) const noexcept {
  BufferPool::Idle*& top = pool->idle_[std::countr_zero(size_bytes)];
  top = new (memory) BufferPool::Idle{top};
}

BufferPool::~BufferPool() {
  for (std::size_t power = 0; power < idle_.size(); ++power) {
    for (Idle* idle = idle_[power]; idle != nullptr;) {
      ::operator delete(std::exchange(idle, idle->next), alignment(std::size_t{1} << power));
    }
  }
}

Buffer BufferPool::take(std::size_t size_bytes) {
  const std::size_t rounded = std::bit_ceil(std::max(size_bytes, kSmallestBytes));
  Idle*& top = idle_[std::countr_zero(rounded)];
  void* memory =
      top != nullptr ? std::exchange(top, top->next) : ::operator new(rounded, alignment(rounded));
  return {static_cast<std::uint8_t*>(memory), {this, rounded}};
}

}  // namespace hfisim
