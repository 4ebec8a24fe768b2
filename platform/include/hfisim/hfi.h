// The Omni-Path HFI, for your own SystemC platform (docs/platform.md). It is the chip alone: your
// CPU brings the driver, and the path from it to the chip is yours to time.
//
// After an error response to DMA, or if the RTL differs from the model, sc_start() throws an
// sc_report with the cause. At verbosity SC_HIGH, each of the NIC's events (docs/events.md) is
// reported as information of the type /hfisim/NAME.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <systemc>
#include <tlm>

#include <hfisim/fabric.h>

namespace hfisim {

/// RTL for an HFI's receive path, which runs in lockstep with the model.
struct Rtl {
  std::string library;  ///< from `hfisim rtl build`
  /// An FST file of this HFI's own, or empty. It is whole after sc_stop(), or once the HFI is gone.
  /// If it could not be written whole, there is a warning of the type /hfisim/waves.
  std::string waves = {};
  std::uint64_t seed = 1;  ///< for the RTL's initial state and back-pressure
};

class __attribute__((visibility("default"))) Hfi : public sc_core::sc_module {
 public:
  /// Plugs into a port of `fabric`. Throws std::invalid_argument if that is missing or taken, and
  /// std::runtime_error if the RTL cannot be loaded or its waves cannot be written.
  Hfi(const sc_core::sc_module_name& name, Fabric& fabric, unsigned port,
      const std::optional<Rtl>& rtl = std::nullopt);
  ~Hfi() override;

  /// Registers and PIO windows, by chip offset. Accesses take effect in order, and a read is
  /// answered only after the DMA writes of earlier packets. A write completes at once.
  ///
  /// A register takes 8 aligned bytes, and a PIO window only writes. Anything else gets an error
  /// response, and so do byte enables. There is no DMI and no debug transport. Both sockets are 64
  /// bits wide, so a 32-bit bus needs an adapter.
  ///
  /// b_transport() waits out the delay that it is given. Non-blocking transport acts on a request
  /// at once, and applies its delay only to the response.
  tlm::tlm_target_socket<64> registers{"registers"};
  /// Uses DMI where the target grants it, and ignores the grant's latencies. Otherwise it uses
  /// b_transport(), which may wait. The chip sends nothing else while it waits for such a read.
  tlm::tlm_initiator_socket<64> dma{"dma"};

  /// Stands in for an interrupt: an RHF, a tail, a credit word or an engine's head is in memory.
  [[nodiscard]] const sc_core::sc_event& status_written_event() const;
  /// The chip's counters and its switch port's, by their names in docs/spec/hfi-model.md.
  /// Those that the kernel driver keeps are not among them.
  [[nodiscard]] std::map<std::string, std::uint64_t> counters() const;

 private:
  class Chip;

  void end_of_simulation() override;

  std::unique_ptr<Chip> chip_;
};

}  // namespace hfisim
