// Programs the receive side of one context, for the kernel or for a user.
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/base/bytes.h"
#include "hfisim/driver/kernel/chip.h"

namespace hfisim {

struct ReceiveSetup {
  BusAddress header_queue = 0;
  std::uint32_t header_queue_entries = 0;
  std::uint32_t header_entry_bytes = 0;
  std::optional<BusAddress> header_tail;
  BusAddress eager_address = 0;
  std::uint32_t eager_buffers = 0;
  std::uint32_t eager_buffer_bytes = 0;
  /// Where its RcvArray entries start: the eager ones, and then the expected ones.
  std::uint32_t first_entry = 0;
  std::uint32_t expected_entries = 0;
  std::optional<std::uint32_t> job_key;
  /// RcvCtxtCtrl, less Enable, TailUpd and EgrBufSize, which follow from the above.
  std::uint64_t control = 0;
};

void enable_receive(Chip& chip, std::uint32_t context, const ReceiveSetup& setup);

}  // namespace hfisim
