// How a NIC shows a traced run what it does. EventSink::probe is null unless the run is traced. No
// call changes a run or throws. A probe knows the time, so lengths of time count from now.
#pragma once

#include <cstdint>
#include <string_view>

#include "hfisim/base/packet.h"
#include "hfisim/base/time.h"

namespace hfisim {

enum class SendUnit { kPio, kSdma, kRing };

enum class Reception {
  kDelivered,
  kSuppressed,  ///< its payload was placed, and its header rightly left out
  kFlagged,     ///< the host is told of an error in it
  kDiscarded,   ///< by the NIC, and the host is not told
  kLost,        ///< before the NIC: a link was down, or it had no route
};

enum class Gauge {
  kHeaderQueue,    ///< entries that the host has not given back
  kEagerBuffers,   ///< likewise
  kSendCredits,    ///< PIO blocks that the host has been told are free, less those since written
  kSendRing,       ///< the usNIC's descriptors, or a port's datagrams, that wait to be sent
  kReceiveRing,    ///< the usNIC's buffers, or a port's places, that are free for arrivals
  kPacketsSent,    ///< only where the packets themselves cannot be seen
  kBytesVerified,  ///< by the whole run so far
};

/// Belongs to one NIC.
class Probe {
 public:
  virtual ~Probe() = default;

  /// An idle sender has work. An HFI's are numbered as in send_registers.h; a usNIC has only 0.
  virtual void woke(std::uint32_t sender) = 0;
  /// The packet has started to leave, and has not reached the tap.
  virtual void launched(const Packet* packet, std::uint32_t sender, Duration takes) = 0;

  /// A packet has come in whole. Packets are received in this order.
  virtual void arrived() = 0;
  /// Events until end_receive() are about this packet. A real port gives just the datagram.
  virtual void begin_receive(ConstBytes packet, const Provenance& origin) = 0;
  /// Between those two, an HFI writes this entry to the context's header queue.
  virtual void queued(std::uint32_t context, std::uint64_t rhf) = 0;
  /// The NIC's writes for it will have left after `takes`.
  virtual void end_receive(Reception reception, Duration takes) = 0;
  /// In place of all those. If `is_explained`, the next event says why.
  virtual void lost(ConstBytes packet, const Provenance& origin, bool is_explained) = 0;

  // An HFI's levels follow from what it and its host write to each other.
  virtual void register_written(std::uint32_t address, std::uint64_t value) = 0;
  virtual void pio_written(std::uint32_t address, std::size_t bytes) = 0;
  virtual void announced(BusAddress address, std::uint64_t word) = 0;
  /// Any other NIC says what they are. `slot` counts its nodes.
  virtual void level(Gauge gauge, std::uint32_t slot, std::uint64_t value,
                     std::uint64_t capacity) = 0;

  /// A simulated host has been in a call to its HFI. `name` is a literal. A host may run ahead.
  virtual void called(std::uint32_t context, std::uint32_t subcontext, std::string_view name,
                      Duration began_ago, Duration ends_in) = 0;
};

}  // namespace hfisim
