// The NIC around a ReceiveCore. It holds each packet's bytes while the core judges its header, and
// then makes the writes that the core asks for. A packet keeps its share of the link buffer until
// those have left, so a slow bus or a stalled core holds the link back.
#pragma once

#include <functional>

#include "hfisim/base/events.h"
#include "hfisim/model/logic/receive/receive_counters.h"
#include "hfisim/model/logic/receive/receive_monitor.h"
#include "hfisim/model/logic/receive_core.h"
#include "hfisim/model/systemc/bus_lane.h"
#include "hfisim/model/systemc/link.h"

namespace hfisim {

class HfiIngress final : private RetireSink {
 public:
  /// `on_access_done` hears of each register access, in order, with the value if it is a read. It
  /// must not submit another.
  HfiIngress(ReceiveCore& core, BusLane& to_host, EventSink& events,
             std::function<void(std::uint64_t value)> on_access_done);

  void connect(LinkEnd& link) { link_ = &link; }
  void on_packet(PacketPtr packet);
  void submit(const RegisterAccess& access);
  /// While stalled, packets wait in the link buffer. Register accesses go on.
  void set_stalled(bool stalled);

  [[nodiscard]] const ReceiveCounters& counters() const { return counters_; }

 private:
  struct InCore {
    PacketPtr packet;
    Arrival arrival;
  };

  void admit(PacketPtr packet, CoreClocks now);
  void advance(CoreClocks now);
  /// Returns when the writes have left the NIC.
  CoreClocks write_to_host(PacketPtr packet, const Delivery& delivery);

  void retire_packet(const Delivery& delivery) override;
  void retire_access(std::uint64_t read_value) override {
    monitor_.access_retired();
    on_access_done_(read_value);
  }
  void packet_stalled(bool for_eager_space) override {
    counters_.count_stall(for_eager_space);
    monitor_.packet_stalled(for_eager_space);
  }

  ReceiveCore& core_;
  BusLane& to_host_;
  EventSink& events_;
  std::function<void(std::uint64_t)> on_access_done_;
  LinkEnd* link_ = nullptr;
  bool is_stalled_ = false;
  Fifo<PacketPtr> held_;
  Fifo<InCore> in_core_;
  ReceiveCounters counters_;
  ReceiveMonitor monitor_{events_};
  SimTimer timer_;
};

}  // namespace hfisim
