// A counter that wraps. It has no operator<, because order on a circle needs a reference point.
#pragma once

#include <cstdint>

namespace hfisim {

/// `Tag` keeps counters of equal width and different meaning apart.
template <unsigned Width, class Tag>
class Wrapping {
 public:
  static_assert(Width > 0 && Width <= 32);
  static constexpr std::uint32_t kMax = (std::uint64_t{1} << Width) - 1;

  constexpr Wrapping() = default;
  constexpr explicit Wrapping(std::uint64_t value)
      : value_(static_cast<std::uint32_t>(value) & kMax) {}

  [[nodiscard]] constexpr std::uint32_t value() const { return value_; }
  [[nodiscard]] constexpr Wrapping next() const { return *this + 1; }
  /// Steps forward from `origin` to here: 0 to kMax.
  [[nodiscard]] constexpr std::uint32_t steps_from(Wrapping origin) const {
    return (value_ - origin.value_) & kMax;
  }
  /// The shorter way from `origin` to here: negative if this is behind it.
  [[nodiscard]] constexpr std::int64_t ahead_of(Wrapping origin) const {
    const std::int64_t steps = steps_from(origin);
    return steps > kMax / 2 ? steps - kMax - 1 : steps;
  }

  constexpr Wrapping operator+(std::uint32_t steps) const { return Wrapping{value_ + steps}; }
  constexpr Wrapping operator-(std::uint32_t steps) const { return Wrapping{value_ - steps}; }
  friend constexpr bool operator==(Wrapping, Wrapping) = default;

 private:
  std::uint32_t value_ = 0;
};

}  // namespace hfisim
