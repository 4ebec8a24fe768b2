// The places where faults enter a backend.
#pragma once

#include "hfisim/base/packet.h"
#include "hfisim/base/time.h"

namespace hfisim {

/// Sees every whole protocol packet once, as it leaves its NIC.
class WireTap {
 public:
  virtual ~WireTap() = default;
  /// Returns the packet to carry on, perhaps altered, or null if it was dropped or is held back.
  [[nodiscard]] virtual PacketPtr on_wire(PacketPtr packet, Instant now) = 0;
};

/// A part of a node that a fault can stop for a while.
enum class StallUnit { kHost, kPio, kSdma, kReceive };

}  // namespace hfisim
