// Datagrams over one usNIC queue pair (docs/spec/usnic-model.md).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hfisim/driver/api/datagram_driver.h"
#include "hfisim/driver/api/peer_book.h"
#include "hfisim/driver/usnic/receiver.h"
#include "hfisim/driver/usnic/sender.h"

namespace hfisim {

class UsnicDriver final : public DatagramDriver {
 public:
  /// Sets the queues up and fills the receive queue. Both references outlive the driver.
  UsnicDriver(UsnicPort& port, EventSink& events);

  [[nodiscard]] DatagramAddress address() const override;
  void add_peer(DatagramPeer peer, ConstBytes address) override;
  [[nodiscard]] std::size_t max_datagram_bytes(DatagramPeer peer) const override;
  [[nodiscard]] std::size_t receive_capacity() const override { return receiver_.capacity(); }

  [[nodiscard]] std::optional<SendTicket> send(DatagramPeer peer, ConstBytes head,
                                               std::span<const ConstBytes> borrowed) override;
  void flush() override { sender_.flush(); }
  [[nodiscard]] SendTicket sends_done() override;
  [[nodiscard]] std::optional<Datagram> poll() override;

  [[nodiscard]] NamedValues counters() const override { return counters_.values(); }
  void spend(Work kind, std::size_t bytes) override { port_.spend(kind, bytes); }

  /// What the NIC has yet to give back, as for SimCluster::held().
  [[nodiscard]] std::vector<std::string> held() const;

 private:
  struct Peer {
    ethernet::Address address;
    std::uint32_t mtu_bytes = 0;  ///< the smaller of the two
  };

  UsnicPort& port_;
  usnic::DriverCounters counters_;
  usnic::Sender sender_;
  usnic::Receiver receiver_;
  PeerBook<Peer, ethernet::Address> peers_;
};

}  // namespace hfisim
