// One cut-through crossbar with its cables. A packet occupies its input port's buffer until it has
// left by its output port, so congestion backs up to the senders and loses nothing. Each output
// serves packets in their order of arrival, and one never waits behind a packet for another output.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "hfisim/base/events.h"
#include "hfisim/base/named_values.h"
#include "hfisim/base/tap.h"
#include "hfisim/model/systemc/link_port.h"

namespace hfisim {

struct SwitchPortCounters {
  std::uint64_t marked = 0;      ///< on the way to this port
  std::uint64_t unroutable = 0;  ///< from this port
  std::uint64_t link_down_losses = 0;

  /// A network that has no marks has no counter of them.
  [[nodiscard]] NamedValues values(bool has_marks = true) const;
};

class CrossbarSwitch : public sc_core::sc_module {
 public:
  /// There is a port for each of `port_events`. They, `protocol` and any `tap` outlive the switch.
  /// The tap sees each packet as it enters, even one that an outage has already doomed.
  CrossbarSwitch(const sc_core::sc_module_name& name, const SwitchConfig& config,
                 const LinkProtocol& protocol, const std::vector<EventSink*>& port_events,
                 WireTap* tap);
  ~CrossbarSwitch() override;

  /// Bind a NIC's link port to this. A packet for a port without a NIC is unroutable.
  [[nodiscard]] LinkInterface& port(std::uint32_t number);
  /// Going down loses what is on the cable, either way, and what waits to go out on it.
  void set_link_up(std::uint32_t number, bool up);
  /// Adds a packet behind the tap, once the caller has returned. It needs no input buffer. It goes
  /// to `output`, or else where its bytes say.
  void insert(PacketPtr packet, std::optional<std::uint32_t> output = std::nullopt);

  [[nodiscard]] const SwitchPortCounters& counters(std::uint32_t number) const;

 private:
  class Port;
  struct Parcel;
  struct Inserted {
    PacketPtr packet;
    std::optional<std::uint32_t> output;
  };

  void enter(Port& input, PacketPtr packet, bool lost);
  void route_inserted();
  void route(Parcel parcel, std::uint32_t output, Port& source);

  const LinkProtocol& protocol_;
  WireTap* tap_;
  std::uint32_t mark_threshold_bytes_;
  std::vector<std::unique_ptr<Port>> ports_;
  Fifo<Inserted> inserted_;
  SimTimer insert_timer_;
};

}  // namespace hfisim
