// Finds a dead peer that is waited for though nothing is unacknowledged, so that no flow would
// probe it (docs/spec/psm-protocol.md ERR-10 and ERR-11). A window's sender is always watched,
// since the window holds a tidflow and TIDs that all peers share.
#pragma once

#include <cstdint>

#include "hfisim/host/psm/receiver.h"
#include "hfisim/host/psm/sender.h"

namespace hfisim::psm {

class PeerWatch {
 public:
  /// With `watches_all`, so is every peer on which a send or a matched receive waits.
  PeerWatch(Context& context, const Sender& sender, const Receiver& receiver,
            const ExpectedReceiver& expected, bool watches_all);

  /// Call it at the end of each progress().
  void update();

 private:
  void look();
  void look_again_later();

  Context& context_;
  const Sender& sender_;
  const Receiver& receiver_;
  const ExpectedReceiver& expected_;
  const bool watches_all_;
  Timer timer_;
  std::uint64_t advances_seen_ = 0;
};

}  // namespace hfisim::psm
