// An Omni-Path HFI of this machine, as Linux shows it in /dev and sysfs. All throw DriverError.
#pragma once

#include <cstdint>
#include <string>

namespace hfisim::hfi1 {

struct PortFacts {
  std::uint32_t lid = 0;
  std::uint64_t subnet_prefix = 0;
  std::uint32_t pkey = 0;
  std::uint32_t mtu_bytes = 0;
};

/// The unit's name, such as "hfi1_0". For an empty `wanted`, the first whose port is active.
[[nodiscard]] std::string choose_unit(const std::string& wanted);

/// It refuses a port that is not active, or that does not put service level 0 on VL 0.
[[nodiscard]] PortFacts read_port(const std::string& unit);

}  // namespace hfisim::hfi1
