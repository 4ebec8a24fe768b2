// The peers, by the application's numbers, and the addresses that introduce them (RXD-5, RXD-6).
#pragma once

#include <memory>
#include <vector>

#include "hfisim/host/rxd/peer.h"

namespace hfisim::rxd {

class AddressTable {
 public:
  explicit AddressTable(Context& context) : context_(context) {}

  /// The conn_id of the present or next connection to that peer, and then the driver's address.
  [[nodiscard]] EndpointAddress address_for(PeerId id) const;
  /// Replaces a connection that has ended. Throws InputError for a bad address or a short MTU.
  Peer& add(PeerId id, ConstBytes address);

  [[nodiscard]] Peer* find(PeerId id) const {
    return id < peers_.size() ? peers_[id].get() : nullptr;
  }
  /// Null unless the datagram's source and the packet's ids all belong to one connection (RXD-W2).
  [[nodiscard]] Peer* sender_of(std::optional<DatagramPeer> source, const Packet& packet) const;

 private:
  [[nodiscard]] std::uint64_t conn_id_for(PeerId id) const;

  Context& context_;
  std::vector<std::unique_ptr<Peer>> peers_;
};

}  // namespace hfisim::rxd
