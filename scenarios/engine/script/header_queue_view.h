// Looks at a header queue in memory, without taking anything out of it.
#pragma once

#include <cstdint>
#include <vector>

#include "hfisim/driver/api/hfi_port.h"

namespace hfisim {

struct QueuedHeader {
  std::uint32_t slot = 0;
  std::uint64_t rhf = 0;
  Header header;
};

/// The entries that the NIC has written and not yet overwritten, oldest first.
[[nodiscard]] std::vector<QueuedHeader> queued_headers(const HfiPort& port);

}  // namespace hfisim
