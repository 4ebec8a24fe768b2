// The receive side's DMA addresses have 48 bits, and sums wrap there (chosen).
#pragma once

#include <cstdint>

#include "hfisim/base/layout/receive_registers.h"

namespace hfisim::rx {

constexpr BusAddress address_at(BusAddress base, std::uint32_t offset_bytes) {
  return reg::Address::get(base + offset_bytes);
}

/// What an address register keeps. Hosts read the RHF and the tail in one aligned load.
constexpr BusAddress word_address(std::uint64_t value) {
  return reg::Address::get(value) & ~BusAddress{7};
}

}  // namespace hfisim::rx
