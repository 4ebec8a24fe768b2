// Context 0, where the chip sends what no user may see (hfi-hardware.md 1.3). The kernel counts
// each packet there by its cause, and throws it away.
#pragma once

#include <array>
#include <cstdint>

#include "hfisim/base/named_values.h"
#include "hfisim/driver/kernel/bus_map.h"
#include "hfisim/driver/kernel/chip.h"
#include "hfisim/driver/kernel/zero_pages.h"

namespace hfisim {

struct KernelCounters {
  std::array<std::uint64_t, 8> header_errors{};  ///< by RcvTypeErr
  std::uint64_t not_kdeth = 0;

  [[nodiscard]] NamedValues values() const;
};

class ErrorContext {
 public:
  ErrorContext(Chip& chip, BusMap& bus);

  void drain();
  [[nodiscard]] const KernelCounters& counters() const { return counters_; }

 private:
  void count(std::uint64_t flags);

  Chip& chip_;
  ZeroPages memory_;
  std::uint32_t head_bytes_ = 0;
  KernelCounters counters_;
};

}  // namespace hfisim
