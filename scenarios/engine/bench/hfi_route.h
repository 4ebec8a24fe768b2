#pragma once

#include "hfisim/base/layout/header.h"
#include "hfisim/base/packet.h"
#include "hfisim/scenarios/engine/faults/rule_matcher.h"

namespace hfisim {

/// The nodes between which a packet travels. LIDs and user contexts both count from 1.
inline Route hfi_route(const Packet& packet, std::uint32_t nodes_per_nic) {
  const Header header = Header::of(packet.bytes());
  return {packet.sideband.source_nic * nodes_per_nic + packet.sideband.source_context - 1,
          (header.get<lrh::Dlid>() - 1) * nodes_per_nic + header.get<bth::Context>() - 1};
}

}  // namespace hfisim
