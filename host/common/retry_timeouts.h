// The timeouts of the datagram stacks, which start at `retransmit_timeout` and double up to
// `max_retransmit_timeout`.
#pragma once

#include <algorithm>
#include <cstdint>

#include "hfisim/base/time.h"

namespace hfisim {

// What a scenario may set either to.
inline constexpr Duration kShortestRetryTimeout = std::chrono::microseconds{1};
inline constexpr Duration kLongestRetryTimeout = std::chrono::seconds{10};

/// Throws InputError if the first is above the longest.
void validate_retry_timeouts(Duration first, Duration longest);

constexpr Duration doubled(Duration wait, std::uint32_t times, Duration longest) {
  for (; times > 0 && wait < longest; --times) wait = std::min(2 * wait, longest);
  return wait;
}

}  // namespace hfisim
