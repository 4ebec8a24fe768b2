// Code from outside the scenario that sees a run's packets.
#pragma once

#include <cstddef>
#include <vector>

#include "hfisim/scenarios/engine/faults/packet_reader.h"

namespace hfisim {

class Script {
 public:
  virtual ~Script() = default;
  /// Sees every packet, perhaps on a simulated host's small stack. Says whether act() is to follow.
  [[nodiscard]] virtual bool look(const SeenPacket& seen) = 0;
  /// Runs on the stack of whoever started the run. It may add to `firing` rules that it has
  /// appended to the scenario, and that nothing else fires.
  virtual void act(const SeenPacket& seen, std::vector<std::size_t>& firing) = 0;
};

}  // namespace hfisim
