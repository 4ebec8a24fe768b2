// The state of one receive context, and its registers (hfi-hardware.md 3.3).
#pragma once

#include <cstdint>

#include "hfisim/model/logic/receive/eager_ring.h"
#include "hfisim/model/logic/receive/header_queue.h"
#include "hfisim/model/logic/receive/tidflow_table.h"

namespace hfisim::rx {

/// Offsets are multiples of 8. One that names no register reads as 0 and ignores writes.
struct Context {
  [[nodiscard]] std::uint64_t read_kernel(std::uint32_t offset) const;
  void write_kernel(std::uint32_t offset, std::uint64_t value);
  [[nodiscard]] std::uint64_t read_user(std::uint32_t offset) const;
  void write_user(std::uint32_t offset, std::uint64_t value);

  /// Tests a bit of RcvCtxtCtrl.
  template <class Bit>
  [[nodiscard]] bool has() const {
    return Bit::get(control) != 0;
  }
  [[nodiscard]] bool accepts_job_key(std::uint32_t key) const {
    return reg::JobKeyEnable::get(key_control) == 0 || reg::JobKey::get(key_control) == key;
  }

  std::uint64_t control = 0;
  std::uint64_t key_control = 0;
  BusAddress tail_address = 0;
  EntryRange expected_range;
  HeaderQueue queue;
  EagerRing eager;
  TidflowTable flows;
};

}  // namespace hfisim::rx
