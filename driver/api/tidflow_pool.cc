#include "hfisim/driver/api/tidflow_pool.h"

#include <bit>
#include <utility>

#include "hfisim/base/layout/receive_registers.h"

namespace hfisim {

std::optional<std::uint32_t> TidflowPool::claim() {
  if (!std::exchange(parked_, true)) {
    for (std::uint32_t flow = 0; flow < tidflow::kFlows; ++flow) {
      port_.write_register(reg::tidflow(flow), tidflow::kParked);
    }
  }
  const auto flow = static_cast<std::uint32_t>(std::countr_one(claimed_));
  if (flow == tidflow::kFlows) return std::nullopt;
  claimed_ |= 1U << flow;
  return flow;
}

}  // namespace hfisim
