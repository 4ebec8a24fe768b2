// One direction of the host bus. Transfers share its bandwidth, and land in the order of posting.
#pragma once

#include <cstdint>
#include <functional>

#include "hfisim/base/packet.h"
#include "hfisim/model/logic/fifo.h"
#include "hfisim/model/systemc/process.h"
#include "hfisim/model/systemc/timing.h"

namespace hfisim {

struct Transfer {
  enum Kind : std::uint8_t {
    kBytes,
    kWord,
    kAnnouncement,  ///< a word that the host is waiting for
    kRead,          ///< on its way to the NIC a request, and on its way back the value
  };

  Kind kind = kWord;
  BusAddress address = 0;
  std::uint64_t word = 0;
  ConstBytes bytes;
};

class BusLane {
 public:
  BusLane(const char* name, const BusTiming& timing, std::function<void(const Transfer&)> land,
          Blocking blocking = Blocking::kNever);

  /// Books the bus for the transfers that are added next, which all land at one instant. Returns
  /// when their last byte has left. A burst that has been under way since `start` takes less time.
  CoreClocks begin_burst(std::uint64_t bytes, CoreClocks start = clock_now());
  void add(const Transfer& transfer) {
    if (in_flight_.empty()) timer_.ring_by(burst_lands_);
    InFlight& added = in_flight_.append();
    added.lands = burst_lands_;
    added.transfer = transfer;
  }
  /// Keeps the packet, whose bytes the transfers point at, until the latest of them has landed.
  void keep_until_landed(PacketPtr packet);
  /// A burst of one word.
  void post(const Transfer& transfer);

 private:
  struct InFlight {
    CoreClocks lands{0};
    Transfer transfer;
    PacketPtr source;
  };

  void land_due();

  Serialiser wires_;
  CoreClocks latency_;
  std::function<void(const Transfer&)> land_;
  CoreClocks burst_lands_{0};
  Fifo<InFlight> in_flight_;
  SimTimer timer_;
};

}  // namespace hfisim
