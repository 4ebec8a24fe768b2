// The PBC of a user's packet, by PIO or SDMA (hfi-hardware.md 6.1).
#pragma once

#include <cstdint>

#include "hfisim/base/layout/send_extensions.h"
#include "hfisim/driver/api/hfi_port.h"

namespace hfisim {

/// VL 0, with the HCRC inserted by the chip.
inline std::uint64_t user_pbc(const HfiContextInfo& info, const Header& header,
                              std::uint16_t rate_clocks) {
  return pbc::LengthDws::of(pbc::length_dwords(header.payload_bytes())) |
         pbc::StaticRateControl::of(rate_clocks) | pbc::Subcontext::of(info.subcontext);
}

}  // namespace hfisim
