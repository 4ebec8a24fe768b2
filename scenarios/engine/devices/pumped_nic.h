// A NIC made of software over a datagram port. It works only when it is pumped, and the calls mean
// what those of SoftHfi do.
#pragma once

#include <cstdint>
#include <memory>

#include "hfisim/driver/soft/soft_hfi.h"
#include "hfisim/scenarios/engine/devices/devices.h"
#include "hfisim/scenarios/engine/scenario/scenario.h"

namespace hfisim {

class PumpedNic {
 public:
  virtual ~PumpedNic() = default;

  /// `index` counts the nodes of this NIC.
  [[nodiscard]] virtual Attachment attachment(std::uint32_t index) = 0;
  virtual void add_peer_nic(std::uint32_t nic, ConstBytes port_address) = 0;

  virtual bool pump(Instant now) = 0;
  [[nodiscard]] virtual Deadline deadline() const = 0;
  [[nodiscard]] virtual bool idle() const = 0;

  virtual void set_stalled(std::uint32_t index, StallUnit unit, bool stalled) = 0;
  virtual void set_link_down(bool down) = 0;
  virtual void halt_send_context(std::uint32_t /*index*/) {
    throw DriverError("this NIC has no send context to halt");
  }
  /// Bound for `nic`, or else for where its bytes say.
  virtual void insert(PacketPtr packet, std::optional<std::uint32_t> nic) = 0;

  [[nodiscard]] virtual NamedValues counters() const = 0;
  [[nodiscard]] virtual std::vector<std::string> held(std::uint32_t index) const = 0;
};

/// A software HFI, for a scenario that has an HFI. For PSM on a usNIC the port takes the usNIC's
/// place, so none of the usNIC's keys apply, and only the port's MTU limits the datagrams.
[[nodiscard]] std::unique_ptr<PumpedNic> make_emulated_hfi(const Scenario& scenario,
                                                           std::uint32_t nic, DatagramDriver& port,
                                                           SoftHooks hooks);

/// What it does in place of hardware, for results.
[[nodiscard]] std::vector<std::string> software_hfi_functions();

/// For the others: the port itself, with the tap and the timed faults around it.
[[nodiscard]] std::unique_ptr<PumpedNic> make_bare_port(const Scenario& scenario, std::uint32_t nic,
                                                        DatagramDriver& port, SoftHooks hooks);

}  // namespace hfisim
