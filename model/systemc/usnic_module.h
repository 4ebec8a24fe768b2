// The Cisco usNIC as a SystemC module (docs/spec/usnic-model.md). It adds time to usnic::Device.
#pragma once

#include <cstdint>
#include <functional>
#include <systemc>

#include "hfisim/base/probe.h"
#include "hfisim/model/logic/usnic/device.h"
#include "hfisim/model/systemc/host_interface.h"
#include "hfisim/model/systemc/link_port.h"

namespace hfisim {

struct UsnicOptions {
  std::uint32_t number = 0;  ///< goes into each frame's sideband
  std::uint32_t queue_pairs = 1;
  UsnicTiming timing;
  /// kNever is faster, and is for a memory whose b_transport() never waits.
  Blocking dma = Blocking::kAllowed;
  /// Stands in for an interrupt. It is given an address within the completion that has landed.
  std::function<void(BusAddress)> on_completion;
};

class UsnicModule : public sc_core::sc_module,
                    private RegisterDevice,
                    private usnic::Host,
                    private LinkClient {
 public:
  /// `packets` and `events` outlive the module.
  UsnicModule(const sc_core::sc_module_name& name, PacketPool& packets, EventSink& events,
              const UsnicOptions& options = {});

  // A stalled side takes no new frame. Registers go on working.
  void set_send_stalled(bool stalled);
  void set_receive_stalled(bool stalled);

  [[nodiscard]] const usnic::Counters& counters() const { return device_.counters(); }

  TargetSocket registers{"registers"};
  InitiatorSocket dma{"dma"};
  LinkPort link{"link"};

 private:
  struct Doorbell {
    CoreClocks ready{0};  ///< when the first of its frames could leave
    std::uint32_t queue = 0;
    std::uint32_t index = 0;
  };
  struct Waiting {
    CoreClocks ready{0};
    PacketPtr frame;
  };

  void end_of_elaboration() override;

  void pump_receives();
  void receive_traced(const Packet& frame);
  void pump_sends();
  /// Reads the next frame into outgoing_. False if none is due.
  bool fetch();
  /// False if it is still to come, and then the timer is set for it.
  bool has_come(CoreClocks time);
  void trace_rings(std::uint32_t queue);

  [[nodiscard]] tlm::tlm_response_status check(std::uint64_t address, std::size_t length,
                                               bool is_write) const override;
  void write(std::uint32_t address, ConstBytes bytes) override;
  void begin_read(std::uint32_t address) override { host_.answer(device_.read(address)); }

  void read(BusAddress address, Bytes into) override { host_.read(address, into); }
  void write(BusAddress address, ConstBytes bytes) override;
  void write_completion(BusAddress address, const usnic::Entry& completion) override;

  void on_packet(PacketPtr packet) override;
  void on_clear_to_send() override { timer_.ring_by(clock_now()); }

  Probe* probe_;
  std::uint32_t queue_pairs_;
  CoreClocks pipeline_;
  CoreClocks bus_round_trip_;
  std::uint32_t link_buffer_bytes_;
  HostInterface host_;
  usnic::Device device_;
  Serialiser dma_reads_;
  Fifo<Doorbell> doorbells_;
  Waiting outgoing_;
  Fifo<Waiting> incoming_;
  std::optional<CoreClocks> frame_written_at_;  ///< when the frame in hand will have left the NIC
  std::uint64_t frame_id_ = 0;                  ///< of that frame
  bool is_send_stalled_ = false;
  bool is_receive_stalled_ = false;
  /// One for both sides, since the DMA port takes one read at a time.
  SimTimer timer_;
};

}  // namespace hfisim
