// How Ethernet frames and routes a packet. The NIC on switch port n has the MAC of simulated NIC n.
#pragma once

#include "hfisim/base/layout/ethernet.h"
#include "hfisim/model/systemc/link.h"

namespace hfisim {

class EthernetLink final : public LinkProtocol {
 public:
  [[nodiscard]] std::size_t wire_bytes(std::size_t packet_bytes) const override {
    return kPreambleBytes + packet_bytes + ethernet::kFcsBytes + kGapBytes;
  }

  [[nodiscard]] std::uint32_t route(const Packet& packet) const override {
    if (packet.size() < ethernet::DestinationMacLow::kEnd) return kNoPort;
    return ethernet::simulated_place({.mac = ethernet::destination_mac(packet.bytes())}).nic;
  }

  bool mark(Packet& /*packet*/) const override { return false; }
  [[nodiscard]] bool has_marks() const override { return false; }

 private:
  static constexpr std::size_t kPreambleBytes = 8;
  static constexpr std::size_t kGapBytes = 12;
};

}  // namespace hfisim
