// Finds a dead peer on which an operation waits though nothing is unacknowledged, so that no flow
// would probe it (docs/spec/psm-protocol.md ERR-11).
#pragma once

#include <cstdint>

#include "hfisim/host/psm/receiver.h"
#include "hfisim/host/psm/sender.h"

namespace hfisim::psm {

class PeerWatch {
 public:
  PeerWatch(Context& context, const Sender& sender, const Receiver& receiver);

  /// Call it at the end of each progress().
  void update();

 private:
  void look();
  void look_again_later();

  Context& context_;
  const Sender& sender_;
  const Receiver& receiver_;
  Timer timer_;
  std::uint64_t advances_seen_ = 0;
};

}  // namespace hfisim::psm
