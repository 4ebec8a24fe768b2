// A scenario's [host] table, for RUDP and for the protocols that it carries.
#pragma once

#include <cstdint>

#include "hfisim/base/settings.h"

namespace hfisim::rudp {

struct Config {
  std::uint32_t window_packets = 256;
  Duration retransmit_timeout = std::chrono::milliseconds{5};
  // Together these give up after 74 s, which is later than the engine's watchdog.
  Duration max_retransmit_timeout = std::chrono::milliseconds{250};
  std::uint32_t retry_limit = 300;
  std::uint32_t initial_sequence = 0;
};

void declare(Settings& keys, Config& config);
/// Throws InputError if the settings contradict each other.
void validate(const Config& config);

}  // namespace hfisim::rudp
