// The receive side's counters, under the names that the hfi1 driver exports (hfi-hardware.md 7).
// They see only what goes into a ReceiveCore and what comes out, so they serve RTL as well.
#pragma once

#include <cstdint>
#include <vector>

#include "hfisim/base/named_values.h"
#include "hfisim/model/logic/receive_core.h"

namespace hfisim {

class ReceiveCounters {
 public:
  void count(const Arrival& arrival, const Delivery& delivery);
  /// Only a wait for eager space has a counter.
  void count_stall(bool for_eager_space);

  /// Every counter, with a RcvHdrOvrN for each context below `contexts`.
  [[nodiscard]] NamedValues values(std::uint32_t contexts) const;

 private:
  std::uint64_t packets_ = 0;
  std::uint64_t dwords_ = 0;
  std::uint64_t flits_ = 0;
  std::uint64_t fecn_ = 0;
  std::uint64_t becn_ = 0;
  std::uint64_t bad_icrc_ = 0;
  std::uint64_t bad_length_ = 0;
  std::uint64_t too_short_ = 0;
  std::uint64_t ended_bad_ = 0;
  std::uint64_t uncorrectable_ = 0;
  std::uint64_t eager_full_ = 0;
  std::uint64_t eager_stalls_ = 0;
  std::uint64_t tid_invalid_ = 0;
  std::uint64_t sequence_mismatches_ = 0;
  std::uint64_t generation_mismatches_ = 0;
  std::uint64_t suppressed_ = 0;
  std::uint64_t diverted_ = 0;
  std::vector<std::uint64_t> overflows_;  ///< by context, up to the highest that had one
};

}  // namespace hfisim
