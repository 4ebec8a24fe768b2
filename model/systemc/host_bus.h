// The host bus from the CPUs to one NIC. Writes are posted, and a read follows the writes before
// it. The other direction belongs to the NIC, whose answers queue behind its own DMA writes.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <tlm>

#include "hfisim/model/systemc/bus_lane.h"
#include "hfisim/model/systemc/dma_port.h"

namespace hfisim {

/// One CPU's outstanding read of a 64-bit register.
class BusRead {
 public:
  explicit BusRead(std::function<void()> on_done) : on_done_(std::move(on_done)) {}
  [[nodiscard]] bool is_done() const { return is_done_; }
  [[nodiscard]] std::uint64_t value() const { return load<std::uint64_t>(bytes_.data()); }

 private:
  friend class HostBus;
  std::function<void()> on_done_;
  tlm::tlm_generic_payload payload_;
  std::array<std::uint8_t, sizeof(std::uint64_t)> bytes_{};
  bool is_done_ = false;
};

/// Bind `socket` to a RegisterPort's. An error response throws CheckFailure("bus").
class HostBus : public sc_core::sc_module, private tlm::tlm_bw_transport_if<> {
 public:
  HostBus(const sc_core::sc_module_name& name, const BusTiming& timing);

  void write(std::uint32_t address, std::uint64_t value) {
    lane_.post({Transfer::kWord, address, value});
  }
  /// `read` stays where it is until it is done.
  void begin_read(std::uint32_t address, BusRead& read);
  /// For bursts of Transfer::kBytes.
  [[nodiscard]] BusLane& lane() { return lane_; }

  InitiatorSocket socket{"socket"};

 private:
  void land(const Transfer& transfer);
  void transport(tlm::tlm_generic_payload& payload, BusAddress address, ConstBytes bytes);

  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) override {}

  BusLane lane_;
  tlm::tlm_generic_payload write_;
  Fifo<BusRead*> on_their_way_;
  Fifo<BusRead*> unanswered_;
};

}  // namespace hfisim
