#include "hfisim/scenarios/engine/traffic/guarded_buffer.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <string_view>

#include <fmt/core.h>

namespace hfisim {
namespace {

constexpr std::size_t kGuardBytes = 64;
constexpr std::size_t kCacheLineBytes = 64;
/// This much of a buffer and as much of the pattern fit a first-level cache.
constexpr std::size_t kCachedBytes = 16 * kKiB;

std::string describe_wrong_byte(std::size_t at, std::size_t length_bytes, std::uint8_t found,
                                std::uint8_t sent) {
  if (found == kPoison) return fmt::format("byte {} of {} was never written", at, length_bytes);
  return fmt::format("byte {} of {} is {:#04x}, but {:#04x} was sent", at, length_bytes, found,
                     sent);
}

const std::uint8_t* find_non_poison(const std::uint8_t* begin, const std::uint8_t* end) {
  // A range is all one value if it equals itself shifted by a byte, and memcmp is the fast way.
  if (begin == end || (*begin == kPoison && std::memcmp(begin, begin + 1, end - begin - 1) == 0)) {
    return nullptr;
  }
  return std::find_if(begin, end, [](std::uint8_t byte) { return byte != kPoison; });
}

}  // namespace

std::vector<std::size_t> cut_unevenly(std::size_t total, std::uint32_t pieces, RandomStream& cuts) {
  std::vector<std::size_t> ends(pieces, total);
  for (std::uint32_t cut = 0; cut + 1 < pieces; ++cut) ends[cut] = cuts.below(total + 1);
  std::ranges::sort(ends);
  std::adjacent_difference(ends.begin(), ends.end(), ends.begin());
  return ends;
}

GuardedBuffer::GuardedBuffer(BufferArena& arena, const std::vector<std::size_t>& segment_bytes,
                             std::size_t offset_bytes, Use use)
    : arena_(arena), alignment_(use == Use::kSource ? kCacheLineBytes : kPageBytes) {
  const std::size_t length_bytes = std::reduce(segment_bytes.begin(), segment_bytes.end());
  const std::size_t spread_bytes = length_bytes + segment_bytes.size() * kGuardBytes;
  // A NIC is given whole pages to write, so they are guarded whole wherever that costs little more.
  const bool guards_pages = use == Use::kTarget && length_bytes >= kPageBytes;
  const std::size_t before = guards_pages ? kPageBytes : kGuardBytes;
  const std::size_t onwards = guards_pages
                                  ? round_up(offset_bytes + spread_bytes, kPageBytes) - offset_bytes
                                  : spread_bytes;
  guarded_ = arena.take(before + onwards, (offset_bytes - before) % alignment_, alignment_);
  std::ranges::fill(guarded_, kPoison);

  for (std::size_t from = before; const std::size_t length : segment_bytes) {
    segments_.push_back(guarded_.subspan(from, length));
    from += length + kGuardBytes;
  }
  const_segments_.assign(segments_.begin(), segments_.end());
}

void GuardedBuffer::write(Pattern pattern) {
  for (const Bytes segment : segments_) pattern.write(segment);
}

void GuardedBuffer::poison(std::size_t length_bytes) {
  for (const Bytes segment : segments_) {
    const std::size_t used = std::min(length_bytes, segment.size());
    std::memset(segment.data(), kPoison, used);
    length_bytes -= used;
  }
}

std::optional<std::string> GuardedBuffer::find_wrong_data(Pattern pattern,
                                                          std::size_t length_bytes) const {
  for (std::size_t done = 0; const ConstBytes segment : const_segments_) {
    const ConstBytes used = segment.first(std::min(length_bytes - done, segment.size()));
    if (const auto at = pattern.find_difference(used)) {
      return describe_wrong_byte(done + *at, length_bytes, used[*at], pattern.next_byte());
    }
    done += used.size();
  }
  return std::nullopt;
}

std::optional<std::string> GuardedBuffer::consume(Pattern pattern, std::size_t length_bytes) {
  if (later_ != nullptr) {
    for (const std::uint8_t* line : {later_ - kGuardBytes, later_, later_ + kGuardBytes}) {
      __builtin_prefetch(line);
    }
  }
  for (std::size_t done = 0; Bytes rest : segments_) {
    while (!rest.empty() && done < length_bytes) {
      const Bytes piece = rest.first(std::min({rest.size(), length_bytes - done, kCachedBytes}));
      if (const auto at = pattern.find_difference(piece)) {
        return describe_wrong_byte(done + *at, length_bytes, piece[*at], pattern.next_byte());
      }
      std::memset(piece.data(), kPoison, piece.size());
      done += piece.size();
      rest = rest.subspan(piece.size());
    }
  }
  return std::nullopt;
}

std::optional<std::string> GuardedBuffer::find_stray_write(std::size_t length_bytes) const {
  const std::uint8_t* from = guarded_.data();
  const std::uint8_t* stray = nullptr;
  for (const ConstBytes segment : const_segments_) {
    stray = find_non_poison(from, segment.data());
    if (stray != nullptr) break;
    const std::size_t used = std::min(length_bytes, segment.size());
    length_bytes -= used;
    from = segment.data() + used;
  }
  if (stray == nullptr) stray = find_non_poison(from, guarded_.data() + guarded_.size());
  if (stray == nullptr) return std::nullopt;
  return fmt::format("{:#04x} was written {:+} bytes from the buffer's start", *stray,
                     stray - const_segments_.front().data());
}

std::size_t GuardedBuffer::fingerprint() const {
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(guarded_.data()), guarded_.size()});
}

}  // namespace hfisim
