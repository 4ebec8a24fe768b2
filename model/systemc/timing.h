// The delays and rates of the timed modules. It needs no SystemC header. A module rounds each
// delay up to whole core clocks.
#pragma once

#include <chrono>
#include <cstdint>

#include "hfisim/base/bytes.h"
#include "hfisim/base/time.h"

namespace hfisim {

inline constexpr std::uint64_t kGigabit = 1'000'000'000;

/// PIO writes and SDMA reads do not contend: each has the full rate.
struct BusTiming {
  /// Assumed: PCIe gen3 x16 carries 15.75 GB/s, of which 256 bytes in 280 are data.
  std::uint64_t bits_per_second = 115'200'000'000;
  Duration latency = std::chrono::nanoseconds{250};  ///< one way; assumed
};

struct LinkTiming {
  std::uint64_t bits_per_second = 100 * kGigabit;   ///< sourced
  Duration latency = std::chrono::nanoseconds{50};  ///< link layers and cable; assumed
};

struct SwitchConfig {
  LinkTiming link;
  Duration latency = std::chrono::nanoseconds{105};  ///< sourced
  std::uint32_t buffer_bytes = 128 * kKiB;           ///< of each input; assumed
  std::uint32_t mark_threshold_bytes = 32 * kKiB;    ///< of each output; assumed
};

struct HfiTiming {
  BusTiming bus;
  /// Assumed: a bus round trip for the first descriptor, and one for its data.
  Duration sdma_start = std::chrono::nanoseconds{1000};
  std::uint32_t link_buffer_bytes = 2176 * 64;  ///< sourced
};

struct UsnicTiming {
  /// Assumed: PCIe gen2 x16 carries 8 GB/s, of which 256 bytes in 280 are data.
  BusTiming bus{.bits_per_second = 58'500'000'000};
  Duration pipeline = std::chrono::nanoseconds{63};  ///< each way; fitted
  std::uint32_t link_buffer_bytes = 128 * kKiB;      ///< assumed
};

constexpr CoreClocks whole_clocks(Duration duration) {
  return std::chrono::ceil<CoreClocks>(duration);
}

/// Turns bytes into time with one multiplication.
class ByteRate {
 public:
  constexpr explicit ByteRate(std::uint64_t bits_per_second)
      : scaled_ps_per_byte_(8 * std::pico::den * kScale / bits_per_second) {}

  [[nodiscard]] constexpr Duration time_for(std::uint64_t bytes) const {
    return Duration{divide_up(bytes * scaled_ps_per_byte_, kScale)};
  }

 private:
  static constexpr std::uint64_t kScale = 1 << 16;
  std::uint64_t scaled_ps_per_byte_;
};

static_assert(ByteRate(100 * kGigabit).time_for(10304) == Duration{824'320});

/// A channel that carries one transfer at a time, in the order in which they are booked.
class Serialiser {
 public:
  explicit Serialiser(std::uint64_t bits_per_second) : rate_(bits_per_second) {}

  /// Returns when the last byte has left.
  CoreClocks book(std::uint64_t bytes, CoreClocks now) {
    free_at_ = (now > free_at_ ? now : free_at_) + whole_clocks(rate_.time_for(bytes));
    return free_at_;
  }
  [[nodiscard]] CoreClocks free_at() const { return free_at_; }

 private:
  ByteRate rate_;
  CoreClocks free_at_{0};
};

}  // namespace hfisim
