// What a run needs of a backend, besides a port for each node.
#pragma once

#include <string>
#include <vector>

#include "hfisim/base/named_values.h"
#include "hfisim/scenarios/engine/faults/fault_injector.h"

namespace hfisim {

class Bench : public FaultTargets {
 public:
  [[nodiscard]] virtual Instant now() const = 0;
  /// A simulated host runs ahead of now() by the work that it has not yet waited out.
  [[nodiscard]] virtual Instant host_now(NodeId node) = 0;
  /// Has the node stepped again, though its deadline has not come.
  virtual void wake(NodeId node) = 0;

  [[nodiscard]] virtual NamedValues nic_counters(NodeId node) const = 0;
  /// What the node's kernel driver still holds for it.
  [[nodiscard]] virtual std::vector<std::string> held(NodeId node) const = 0;
};

}  // namespace hfisim
