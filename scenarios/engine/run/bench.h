// What a run needs of a backend: its NICs, and time.
#pragma once

#include "hfisim/scenarios/engine/devices/devices.h"

namespace hfisim {

class Bench {
 public:
  virtual ~Bench() = default;

  [[nodiscard]] virtual Devices& devices() = 0;

  [[nodiscard]] virtual Instant now() const = 0;
  /// A simulated host runs ahead of now() by the work that it has not yet waited out.
  [[nodiscard]] virtual Instant host_now(NodeId node) = 0;
  /// Has the node stepped again, though its deadline has not come.
  virtual void wake(NodeId node) = 0;
  /// Asks for FaultInjector::on_alarm(), in place of any earlier request.
  virtual void set_alarm(Deadline when) = 0;
};

}  // namespace hfisim
