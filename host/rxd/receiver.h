// Puts each peer's starts in order, begins their transfers, and answers the packets of those that
// have finished (RXD-11 to RXD-14, RXD-33 to RXD-35).
#pragma once

#include "hfisim/host/rxd/mailbox.h"

namespace hfisim::rxd {

class Receiver {
 public:
  Receiver(Context& context, Transmitter& transmitter, Sender& sender, Windows& windows,
           Mailbox& mailbox);

  /// The first connreq takes one sequence number, whatever the state (RXD-W8).
  void on_connreq(Peer& peer, MessageId id);
  void on_start(Peer& peer, const Packet& start);
  void on_data(Peer& peer, const Packet& data);

 private:
  void on_early_start(Peer& peer, const Packet& start);
  void on_duplicate(Peer& peer, const ControlHeader& control);
  void advance(Peer& peer);
  /// False if the start must come again.
  [[nodiscard]] bool admit(Peer& peer, const Packet& start);
  [[nodiscard]] std::optional<Shortage> begin(Peer& peer, const Packet& start);
  [[nodiscard]] bool is_allowed(const Peer& peer, const OpHeader& header) const;

  Context& context_;
  Transmitter& transmitter_;
  Sender& sender_;
  Windows& windows_;
  Mailbox& mailbox_;
};

}  // namespace hfisim::rxd
