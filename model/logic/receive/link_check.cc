#include "hfisim/model/logic/receive/link_check.h"

#include "hfisim/base/layout/crc.h"

namespace hfisim {

Arrival check_link(const Packet& packet) {
  return {.header = Header::of(packet.bytes()),
          .link = {.received_bytes = static_cast<std::uint32_t>(packet.size()),
                   .sc4 = packet.sideband.sc4,
                   .hcrc_error = !hcrc_is_right(packet.bytes()),
                   .icrc_error = !icrc_is_right(packet),
                   .dc_error = packet.sideband.ended_bad,
                   .dc_uncorrectable = packet.sideband.link_uncorrectable,
                   .ecc_error = packet.sideband.ecc_error},
          .packet = packet.sideband.provenance.serial};
}

}  // namespace hfisim
