// The bytes that messages carry: one random cycle, which each message enters at its own place.
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/base/bytes.h"

namespace hfisim {

/// Fills every byte that no message should touch. The pattern never has it, so even one byte that
/// fails to arrive is seen.
inline constexpr std::uint8_t kPoison = 0xEE;

class Pattern {
 public:
  /// The bytes of a run's message number `serial`.
  Pattern(std::uint64_t seed, std::uint64_t serial);

  /// Both of these move on by the bytes that they cover.
  void write(Bytes to);
  /// The offset of the first byte that differs. After one, next_byte() is what it should be.
  [[nodiscard]] std::optional<std::size_t> find_difference(ConstBytes in);
  [[nodiscard]] std::uint8_t next_byte() const;

 private:
  ConstBytes take(std::size_t most);

  std::size_t position_;
};

}  // namespace hfisim
