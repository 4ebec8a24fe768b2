#include "hfisim/host/common/retry_timeouts.h"

#include <fmt/core.h>

#include "hfisim/base/errors.h"

namespace hfisim {

void validate_retry_timeouts(Duration first, Duration longest) {
  if (first <= longest) return;
  using Milliseconds = std::chrono::duration<double, std::milli>;
  throw InputError(fmt::format(
      "host.retransmit_timeout = {}ms: it is above host.max_retransmit_timeout, which is {}ms; "
      "raise that too",
      Milliseconds(first).count(), Milliseconds(longest).count()));
}

}  // namespace hfisim
