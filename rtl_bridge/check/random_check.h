// `hfisim rtl check`: drives one core with random packets and register accesses.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "hfisim/model/logic/receive_core.h"
#include "hfisim/rtl_bridge/check/tally.h"

namespace hfisim::check {

struct Report {
  // What had retired by the end, or by the failure.
  std::uint64_t packets = 0;
  std::uint64_t accesses = 0;
  CoreClocks cycles{0};
  std::vector<TallyGroup> reached;
  std::optional<std::string> failure;
};

/// The traffic follows the core's timing, so a seed replays on the same core. Fewer packets give
/// the start of the same run. `check_interrupt` is called now and then, and may throw.
[[nodiscard]] Report run_random_check(ReceiveCore& core, std::uint64_t seed, std::uint64_t packets,
                                      const std::function<void()>& check_interrupt);

}  // namespace hfisim::check
