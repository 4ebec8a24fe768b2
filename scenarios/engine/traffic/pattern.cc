#include "hfisim/scenarios/engine/traffic/pattern.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "hfisim/base/random.h"

namespace hfisim {
namespace {

// A prime, so that data misplaced by whole packets, pages or windows never lines up.
constexpr std::size_t kPeriodBytes = 65521;
constexpr std::size_t kStepPerMessage = 257;

ConstBytes cycle() {
  static const std::vector<std::uint8_t> bytes = [] {
    RandomStream random(0, "pattern");
    std::vector<std::uint8_t> made(kPeriodBytes);
    for (std::size_t at = 0; at < made.size(); ++at) {
      // Even one-byte messages differ from the next in line.
      const std::uint8_t avoided = at >= kStepPerMessage ? made[at - kStepPerMessage] : kPoison;
      do {
        made[at] = static_cast<std::uint8_t>(random.next());
      } while (made[at] == kPoison || made[at] == avoided);
    }
    return made;
  }();
  return bytes;
}

}  // namespace

Pattern::Pattern(std::uint64_t seed, std::uint64_t serial)
    : position_((mix_bits(seed) % kPeriodBytes + serial % kPeriodBytes * kStepPerMessage) %
                kPeriodBytes) {}

ConstBytes Pattern::take(std::size_t most) {
  const ConstBytes piece = cycle().subspan(position_, std::min(most, kPeriodBytes - position_));
  position_ = (position_ + piece.size()) % kPeriodBytes;
  return piece;
}

void Pattern::write(Bytes to) {
  while (!to.empty()) {
    const ConstBytes piece = take(to.size());
    std::memcpy(to.data(), piece.data(), piece.size());
    to = to.subspan(piece.size());
  }
}

std::optional<std::size_t> Pattern::find_difference(ConstBytes in) {
  for (std::size_t done = 0; done < in.size();) {
    const ConstBytes piece = take(in.size() - done);
    if (std::memcmp(in.data() + done, piece.data(), piece.size()) != 0) {
      const auto wrong = std::ranges::mismatch(piece, in.subspan(done)).in1;
      position_ = &*wrong - cycle().data();
      return done + (wrong - piece.begin());
    }
    done += piece.size();
  }
  return std::nullopt;
}

std::uint8_t Pattern::next_byte() const { return cycle()[position_]; }

}  // namespace hfisim
