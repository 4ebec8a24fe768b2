// RUDP as the carrier of another protocol's byte stream. Sends are as usual, but what arrives goes
// to a sink as it is accepted, with no receive and no regard to where messages end.
#pragma once

#include "hfisim/host/common/endpoint.h"

namespace hfisim::rudp {

/// It is called from within progress(), and must not call back.
class StreamSink {
 public:
  /// The next bytes from that peer, valid during the call.
  virtual void on_bytes(PeerId peer, ConstBytes bytes) = 0;
  /// The retry limit has ended the connection.
  virtual void on_unreachable(PeerId peer) = 0;
  /// Whether the peer is still worth a keep-alive.
  [[nodiscard]] virtual bool awaits(PeerId peer) const = 0;

 protected:
  ~StreamSink() = default;
};

class StreamEndpoint : public Endpoint {
 public:
  /// Starts keep-alives, which go on while the sink awaits the peer.
  virtual void watch(PeerId peer, Instant now) = 0;
  /// Ends the connection at once. Its sends complete as unreachable.
  virtual void abort(PeerId peer, Instant now) = 0;
};

}  // namespace hfisim::rudp
