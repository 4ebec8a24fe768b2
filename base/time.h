// Time in picoseconds, simulated or measured. Nothing here reads a clock.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace hfisim {

using Duration = std::chrono::duration<std::int64_t, std::pico>;

/// Counts from the start of a run.
struct RunClock;
using Instant = std::chrono::time_point<RunClock, Duration>;

/// The HFI's 805 MHz core clock, as the hfi1 driver rounds it: 1242 ps.
using CoreClocks = std::chrono::duration<std::int64_t, std::ratio<1242, 1'000'000'000'000>>;

/// When something next needs attention, if ever.
using Deadline = std::optional<Instant>;

constexpr Deadline earlier(Deadline a, Deadline b) { return !a || (b && *b < *a) ? b : a; }

constexpr Duration scaled(Duration duration, double factor) {
  return Duration{static_cast<std::int64_t>(static_cast<double>(duration.count()) * factor)};
}

}  // namespace hfisim
