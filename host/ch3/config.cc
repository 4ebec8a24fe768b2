#include "hfisim/host/ch3/config.h"

#include "hfisim/host/ch3/request_id.h"

namespace hfisim::ch3 {

void declare(Settings& keys, Config& config) {
  keys.bytes("eager_limit", config.eager_limit_bytes,
             "The longest standard or synchronous message that goes without a rendezvous.");
  keys.bytes("short_limit", config.short_limit_bytes,
             "The longest blocking eager message that goes inside its header.")
      .range(0, kShortDataBytes);
  keys.bytes("ready_limit", config.ready_limit_bytes,
             "The longest ready message that goes without a rendezvous.");
  keys.bytes("unexpected_budget", config.unexpected_budget_bytes,
             "Memory for unexpected messages, each at its eager data plus 256 bytes. A message "
             "that does not fit ends its connection.")
      .range(0, std::uint64_t{1} << 40);
  keys.count("initial_request_reuse", config.initial_request_reuse,
             "The reuse count in each request id when it is first given out.")
      .range(0, RequestId::Reuse::kMax);
}

}  // namespace hfisim::ch3
