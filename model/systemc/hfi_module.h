// The Omni-Path HFI as a SystemC module (docs/spec/hfi-model.md). Accesses to its target socket
// take effect in order, and a read is answered only after earlier packets' DMA writes have landed.
#pragma once

#include <cstdint>
#include <functional>
#include <systemc>

#include "hfisim/model/systemc/hfi_egress.h"
#include "hfisim/model/systemc/hfi_ingress.h"
#include "hfisim/model/systemc/host_interface.h"
#include "hfisim/model/systemc/link_port.h"

namespace hfisim {

struct HfiOptions {
  std::uint32_t number = 0;  ///< goes into each packet's sideband
  HfiTiming timing;
  /// kNever is faster, and is for a memory whose b_transport() never waits.
  Blocking dma = Blocking::kAllowed;
  /// Stands in for an interrupt: an RHF, a tail, a credit word or an engine's head has landed.
  std::function<void(BusAddress)> on_announcement;
};

class HfiModule : public sc_core::sc_module,
                  private RegisterDevice,
                  private SendMemory,
                  private LinkClient {
 public:
  /// `core`, `packets` and `events` outlive the module.
  HfiModule(const sc_core::sc_module_name& name, ReceiveCore& core, PacketPool& packets,
            EventSink& events, HfiOptions options = {});

  // A stalled unit takes no new packet. Registers go on working.
  void set_pio_stalled(std::uint32_t context, bool stalled) {
    egress_.set_stalled(context, stalled);
  }
  void set_sdma_stalled(bool stalled);
  void set_receive_stalled(bool stalled) { ingress_.set_stalled(stalled); }
  /// As SendLogic::halt().
  void halt_send_context(std::uint32_t context) { send_.halt(context); }

  /// With a RcvHdrOvrN for each context below `contexts`.
  [[nodiscard]] NamedValues counters(std::uint32_t contexts) const;
  [[nodiscard]] static NamedValues zero_counters(std::uint32_t contexts);

  TargetSocket registers{"registers"};  ///< by chip offset; also the PIO windows
  InitiatorSocket dma{"dma"};
  LinkPort link{"link"};

 private:
  /// An access that is in the receive core, or that waits for earlier ones to come out of it.
  struct Access {
    std::uint32_t address = 0;
    bool is_write = false;
    PacketPtr bytes;  ///< of a write to the send side
  };

  void end_of_elaboration() override;

  void write_send_side(std::uint32_t address, ConstBytes bytes);
  void on_core_access_done(std::uint64_t value);

  [[nodiscard]] tlm::tlm_response_status check(std::uint64_t address, std::size_t length,
                                               bool is_write) const override;
  void write(std::uint32_t address, ConstBytes bytes) override;
  void begin_read(std::uint32_t address) override;

  void read(BusAddress address, Bytes into) override { host_.read(address, into); }
  void announce(BusAddress address, std::uint64_t word) override {
    if (probe_ != nullptr) probe_->announced(address, word);
    host_.lane().post({Transfer::kAnnouncement, address, word});
  }

  void on_packet(PacketPtr packet) override { ingress_.on_packet(std::move(packet)); }
  void on_clear_to_send() override { egress_.on_clear_to_send(); }

  HfiOptions options_;
  PacketPool& packets_;
  Probe* probe_;
  HostInterface host_;
  SendLogic send_;
  HfiEgress egress_;
  HfiIngress ingress_;
  Fifo<Access> accesses_;  ///< the oldest is always in the core
};

}  // namespace hfisim
