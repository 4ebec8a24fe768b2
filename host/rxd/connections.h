// A connection's life: the handshake, the watch on a peer that is merely waited for, and its end by
// disconnect or failure (RXD-5 to RXD-9, RXD-W13).
#pragma once

#include "hfisim/host/rxd/receiver.h"

namespace hfisim::rxd {

class Connections {
 public:
  Connections(Context& context, Transmitter& transmitter, Sender& sender, Mailbox& mailbox,
              Receiver& receiver);

  void connect(Peer& peer, OperationId id);
  void disconnect(Peer& peer, OperationId id);
  /// A connreq or a connresp.
  void on_packet(Peer& peer, const ControlHeader& control);
  /// Call it after posting a receive that names the peer.
  void watch(Peer& peer);
  /// Ends the connections that have failed, and those whose disconnect has nothing left to await.
  void end_peers();

 private:
  void probe(Peer& peer);
  void look_again_later(Peer& peer);

  Context& context_;
  Transmitter& transmitter_;
  Sender& sender_;
  Mailbox& mailbox_;
  Receiver& receiver_;
};

}  // namespace hfisim::rxd
