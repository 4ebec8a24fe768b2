#include "hfisim/scenarios/engine/traffic/buffer_arena.h"

#include <cstring>
#include <new>
#include <utility>

#include <sys/mman.h>

namespace hfisim {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} * kMiB;
/// Only the pages that are reached are ever touched.
constexpr std::size_t kChunkBytes = 16 * kHugePageBytes;
/// A longer buffer is allocated on its own, since it could waste much of a chunk.
constexpr std::size_t kLongestInChunkBytes = kHugePageBytes;

std::size_t offset_of(const std::uint8_t* at, std::size_t alignment) {
  return reinterpret_cast<std::uintptr_t>(at) % alignment;
}

std::uint8_t* allocate(std::size_t bytes, std::size_t alignment) {
  void* memory = std::aligned_alloc(alignment, round_up(bytes, alignment));
  if (memory == nullptr) throw std::bad_alloc();
  madvise(memory, bytes, MADV_HUGEPAGE);  // it is only advice
  return static_cast<std::uint8_t*>(memory);
}

}  // namespace

thread_local BufferArena::Chunk BufferArena::spare_;

BufferArena::~BufferArena() {
  if (!chunks_.empty()) spare_ = std::move(chunks_.front());
}

Bytes BufferArena::take(std::size_t length_bytes, std::size_t offset, std::size_t alignment) {
  if (length_bytes > kLongestInChunkBytes) {
    return {allocate(offset + length_bytes, kPageBytes) + offset, length_bytes};
  }
  std::uint8_t*& newest = given_back_[{length_bytes, offset, alignment}];
  if (std::uint8_t* const reused = newest) {
    std::memcpy(static_cast<void*>(&newest), reused, sizeof newest);
    return {reused, length_bytes};
  }
  if (unused_.size() < kPageBytes + length_bytes) {
    if (!spare_) spare_.reset(allocate(kChunkBytes, kHugePageBytes));
    unused_ = {chunks_.emplace_back(std::move(spare_)).get(), kChunkBytes};
  }
  const std::size_t skipped = (offset - offset_of(unused_.data(), alignment)) % alignment;
  const Bytes taken = unused_.subspan(skipped, length_bytes);
  unused_ = unused_.subspan(skipped + length_bytes);
  return taken;
}

void BufferArena::give_back(Bytes taken, std::size_t alignment) noexcept {
  const std::size_t offset = offset_of(taken.data(), alignment);
  if (taken.size() > kLongestInChunkBytes) {
    return std::free(taken.data() - offset);
  }
  std::uint8_t*& newest = given_back_.find({taken.size(), offset, alignment})->second;
  std::memcpy(taken.data(), static_cast<const void*>(&newest), sizeof newest);
  newest = taken.data();
}

}  // namespace hfisim
