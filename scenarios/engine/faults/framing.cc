#include "hfisim/scenarios/engine/faults/framing.h"

#include <algorithm>

#include "hfisim/base/layout/crc.h"
#include "hfisim/base/layout/ethernet.h"
#include "hfisim/base/layout/header.h"
#include "hfisim/base/layout/send_extensions.h"
#include "hfisim/driver/hfi_eager/eager_datagrams.h"
#include "hfisim/driver/kernel/kernel_driver.h"

namespace hfisim {
namespace {

/// A frame of `size` zeros, with the contents after its header.
PacketPtr frame_around(ConstBytes contents, std::size_t header_bytes, std::size_t size,
                       PacketPool& pool) {
  PacketPtr packet = pool.make(size);
  std::ranges::fill(packet->bytes(), 0);
  std::ranges::copy(contents, packet->bytes().subspan(header_bytes).begin());
  return packet;
}

/// The protocol's packets are HFI packets. LIDs and user contexts both count from 1,
/// and the nodes of a shared context are its subcontexts.
class HfiFraming : public Framing {
 public:
  explicit HfiFraming(const Scenario& scenario) : scenario_(scenario) {}

  [[nodiscard]] Route route(const Packet& packet) const override {
    const Header header = Header::of(packet.bytes());
    const std::uint32_t sender = packet.sideband.source_context;
    return {node_at(packet.sideband.source_nic, origin::Context::get(sender),
                    origin::Subcontext::get(sender)),
            node_at(header.get<lrh::Dlid>() - 1, header.get<bth::Context>(),
                    header.get<bth::Subcontext>())};
  }
  [[nodiscard]] ConstBytes contents(ConstBytes wire) const override { return wire; }
  PacketPtr wrap(Route /*route*/, ConstBytes contents, PacketPool& pool) const override {
    return pool.make(contents);
  }
  void fill_checks(Bytes wire) const override { insert_hcrc(wire); }
  [[nodiscard]] std::uint32_t link_crc(ConstBytes wire) const override {
    return compute_icrc(wire);
  }

 protected:
  [[nodiscard]] HfiContextInfo context_of(NodeId node) const {
    const std::uint32_t nic = scenario_.nic_of(node);
    const std::uint32_t place = node % scenario_.nodes_per_nic();
    return {.lid = nic + 1,
            .context = shares(nic) ? 1 : place + 1,
            .subcontext = shares(nic) ? place : 0,
            .job_key = KernelDriver::kJobKey};
  }

 private:
  [[nodiscard]] bool shares(std::uint32_t nic) const {
    return subcontexts(scenario_.of_nic(nic).hfi) > 1;
  }
  [[nodiscard]] NodeId node_at(std::uint32_t nic, std::uint32_t context,
                               std::uint32_t subcontext) const {
    return nic * scenario_.nodes_per_nic() + (shares(nic) ? subcontext : context - 1);
  }

  const Scenario& scenario_;
};

class EagerFraming final : public HfiFraming {
 public:
  using HfiFraming::HfiFraming;

  [[nodiscard]] ConstBytes contents(ConstBytes wire) const override {
    return carried_datagram(wire);
  }
  PacketPtr wrap(Route route, ConstBytes contents, PacketPool& pool) const override {
    const std::size_t size = kHeaderBytes + round_up(contents.size(), kDwordBytes);
    PacketPtr packet = frame_around(contents, kHeaderBytes, size, pool);
    write_eager_header(packet->bytes(), context_of(route.src),
                       eager_datagram_address(context_of(route.dst)), contents.size());
    return packet;
  }
};

class EthernetFraming final : public Framing {
 public:
  explicit EthernetFraming(std::uint32_t nodes_per_nic) : nodes_per_nic_(nodes_per_nic) {}

  [[nodiscard]] Route route(const Packet& packet) const override {
    return {node_at(ethernet::source(packet.bytes())),
            node_at(ethernet::destination(packet.bytes()))};
  }
  [[nodiscard]] ConstBytes contents(ConstBytes wire) const override {
    return ethernet::udp_payload(wire);
  }
  PacketPtr wrap(Route route, ConstBytes contents, PacketPool& pool) const override {
    const std::size_t size =
        std::max<std::size_t>(ethernet::kHeaderBytes + contents.size(), ethernet::kMinFrameBytes);
    PacketPtr packet = frame_around(contents, ethernet::kHeaderBytes, size, pool);
    ethernet::write_header(packet->bytes(), address_of(route.src), address_of(route.dst),
                           contents.size());
    return packet;
  }
  void fill_checks(Bytes wire) const override { ethernet::fill_checksums(wire); }
  [[nodiscard]] std::uint32_t link_crc(ConstBytes wire) const override {
    return ethernet::compute_fcs(wire);
  }

 private:
  [[nodiscard]] NodeId node_at(const ethernet::Address& address) const {
    const ethernet::Place place = ethernet::simulated_place(address);
    return place.nic * nodes_per_nic_ + place.queue_pair;
  }
  [[nodiscard]] ethernet::Address address_of(NodeId node) const {
    return ethernet::simulated_address({node / nodes_per_nic_, node % nodes_per_nic_});
  }

  std::uint32_t nodes_per_nic_;
};

}  // namespace

std::unique_ptr<Framing> make_framing(const Scenario& scenario) {
  if (!scenario.has_hfi()) return std::make_unique<EthernetFraming>(scenario.nodes_per_nic());
  if (scenario.protocol().driver == DriverKind::kHfi) return std::make_unique<HfiFraming>(scenario);
  return std::make_unique<EagerFraming>(scenario);
}

}  // namespace hfisim
