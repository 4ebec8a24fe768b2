// Random streams that give the same numbers with every compiler and standard library.
#pragma once

#include <cstdint>
#include <string_view>

namespace hfisim {

/// The SplitMix64 finaliser: a bijection in which every input bit affects every output bit.
constexpr std::uint64_t mix_bits(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

/// A stream depends only on the run's seed and its own name, so adding one leaves the others alone.
class RandomStream {
 public:
  constexpr RandomStream(std::uint64_t seed, std::string_view name, std::uint64_t index = 0)
      : state_(mix_bits(seed + kStep)) {
    for (const char letter : name) state_ = mix_bits(state_ + static_cast<std::uint8_t>(letter));
    state_ = mix_bits(state_ + index);
  }

  constexpr std::uint64_t next() { return mix_bits(state_ += kStep); }
  /// In [0, bound). `bound` must not be 0.
  constexpr std::uint64_t below(std::uint64_t bound) { return next() % bound; }
  /// In [0, 1).
  constexpr double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  constexpr bool chance(double probability) { return fraction() < probability; }

 private:
  static constexpr std::uint64_t kStep = 0x9E3779B97F4A7C15;
  std::uint64_t state_;
};

}  // namespace hfisim
