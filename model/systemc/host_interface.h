// A NIC's end of the host bus: its two TLM ports, and the lane that carries its DMA writes and its
// answers to register reads, in one order.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "hfisim/model/systemc/bus_lane.h"
#include "hfisim/model/systemc/dma_port.h"
#include "hfisim/model/systemc/register_port.h"

namespace hfisim {

/// A last line for the failure of a DMA write, which names the packet that asked for it. A Transfer
/// of kBytes to the host has that id, or 0, as its `word`.
[[nodiscard]] std::string blame_write(std::uint64_t packet);

class HostInterface {
 public:
  /// `on_announcement`, if set, is called when a Transfer::kAnnouncement has landed.
  HostInterface(TargetSocket& registers, RegisterDevice& device, InitiatorSocket& dma,
                const BusTiming& timing, Blocking blocking,
                std::function<void(BusAddress)> on_announcement);

  [[nodiscard]] BusLane& lane() { return lane_; }
  void read(BusAddress address, Bytes into) { dma_port_.read(address, into); }
  /// Answers the oldest register read, behind the writes that are on their way.
  void answer(std::uint64_t value) { lane_.post({.kind = Transfer::kRead, .word = value}); }

 private:
  void land(const Transfer& transfer);

  RegisterPort register_port_;
  DmaPort dma_port_;
  BusLane lane_;
  std::function<void(BusAddress)> on_announcement_;
};

}  // namespace hfisim
