// One message's memory: its segments, with guard bytes before, between and after them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hfisim/base/random.h"
#include "hfisim/scenarios/engine/traffic/buffer_arena.h"
#include "hfisim/scenarios/engine/traffic/pattern.h"

namespace hfisim {

/// Lengths, some perhaps 0, that add up to `total`.
[[nodiscard]] std::vector<std::size_t> cut_unevenly(std::size_t total, std::uint32_t pieces,
                                                    RandomStream& cuts);

class GuardedBuffer {
 public:
  enum class Use { kSource, kTarget };

  /// It starts `offset_bytes` past a page boundary, or a source past a cache line's, and holds
  /// poison.
  GuardedBuffer(BufferArena& arena, const std::vector<std::size_t>& segment_bytes,
                std::size_t offset_bytes, Use use = Use::kTarget);
  ~GuardedBuffer() { arena_.give_back(guarded_, alignment_); }
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;

  [[nodiscard]] std::span<const Bytes> segments() { return segments_; }
  [[nodiscard]] std::span<const ConstBytes> const_segments() const { return const_segments_; }

  /// Has consume() fetch the start of `later` into the cache. Thousands of small buffers, each in
  /// its own page, do not stay there.
  void precedes(const GuardedBuffer& later) { later_ = later.const_segments_.front().data(); }

  void write(Pattern pattern);
  void poison(std::size_t length_bytes);

  /// Describes the first of the leading bytes that differs from the pattern.
  [[nodiscard]] std::optional<std::string> find_wrong_data(Pattern pattern,
                                                           std::size_t length_bytes) const;
  /// The same, and poisons the bytes that are right while they are still in the cache.
  [[nodiscard]] std::optional<std::string> consume(Pattern pattern, std::size_t length_bytes);
  /// Describes the first byte that is not poison, among the guards and all but the leading bytes.
  [[nodiscard]] std::optional<std::string> find_stray_write(std::size_t length_bytes) const;
  /// A hash of the segments and their guards.
  [[nodiscard]] std::size_t fingerprint() const;

 private:
  BufferArena& arena_;
  std::size_t alignment_;
  Bytes guarded_;
  const std::uint8_t* later_ = nullptr;
  std::vector<Bytes> segments_;
  std::vector<ConstBytes> const_segments_;
};

using BufferPtr = std::unique_ptr<GuardedBuffer>;

}  // namespace hfisim
