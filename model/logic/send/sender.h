// What a PIO context and an SDMA engine have in common: each offers the link one packet at a time.
#pragma once

#include <cstdint>

#include "hfisim/base/bytes.h"
#include "hfisim/base/packet.h"

namespace hfisim {

/// Host memory, as the send side reaches it.
class SendMemory {
 public:
  virtual ~SendMemory() = default;
  virtual void read(BusAddress address, Bytes into) = 0;
  /// Writes a word that the host is waiting for: a credit word, or an engine's head.
  virtual void announce(BusAddress address, std::uint64_t word) = 0;
};

/// A packet as the host wrote it, before the chip has checked or finished it.
struct RawPacket {
  std::uint64_t pbc = 0;
  PacketPtr packet;
};

}  // namespace hfisim
