// How a protocol's packets sit inside those on the wire. It is all that the faults and the capture
// know of a kind of NIC, so that a rule means the same on each.
#pragma once

#include <cstdint>

#include "hfisim/base/packet.h"
#include "hfisim/scenarios/engine/scenario/scenario.h"

namespace hfisim {

struct Route {
  NodeId src = 0;
  NodeId dst = 0;
};

class Framing {
 public:
  virtual ~Framing() = default;

  /// Of a packet as its sender made it.
  [[nodiscard]] virtual Route route(const Packet& packet) const = 0;
  /// The protocol's packet, as a part of `wire`.
  [[nodiscard]] virtual ConstBytes contents(ConstBytes wire) const = 0;
  /// Puts a protocol's packet into a frame. Its checks are still to be filled in.
  [[nodiscard]] virtual PacketPtr wrap(Route route, ConstBytes contents,
                                       PacketPool& pool) const = 0;
  /// Makes the checks among the packet's own bytes right: the HCRC, or the IP and UDP checksums.
  virtual void fill_checks(Bytes wire) const = 0;
  /// The ICRC or the FCS.
  [[nodiscard]] virtual std::uint32_t link_crc(ConstBytes wire) const = 0;
};

/// The framing at the scenario's tap, on any backend.
[[nodiscard]] std::unique_ptr<Framing> make_framing(const Scenario& scenario);

}  // namespace hfisim
