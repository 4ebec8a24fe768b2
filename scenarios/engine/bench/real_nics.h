// The NICs of this process's nodes in a run that follows wall time.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hfisim/scenarios/engine/bench/run_options.h"
#include "hfisim/scenarios/engine/run/run.h"

namespace hfisim {

class RealNics {
 public:
  virtual ~RealNics() = default;

  [[nodiscard]] virtual Devices& devices() = 0;
  /// Why the scenario cannot run on these, if it cannot.
  [[nodiscard]] virtual std::optional<std::string> shortcoming() const { return std::nullopt; }
  /// What other processes need in order to reach them, in order.
  [[nodiscard]] virtual std::vector<DatagramAddress> addresses() const { return {}; }
  /// Takes those of all processes.
  virtual void connect(const std::vector<DatagramAddress>& /*addresses*/) {}

  /// Gives each a turn, and wakes the hosts that have something to see. False if none did anything.
  virtual bool pump() = 0;
  /// Until there may be work, and no longer than `most`.
  virtual void sleep(Duration most) = 0;
  [[nodiscard]] virtual Deadline deadline() const = 0;
  /// No packet is under way.
  [[nodiscard]] virtual bool idle() const = 0;
  [[nodiscard]] virtual bool host_is_stalled(NodeId node) const = 0;
};

/// What it refers to outlives the NICs.
struct RealSite {
  const Scenario& scenario;
  const RunOptions& options;
  std::vector<NodeId> nodes;
  Bench& bench;
  Run& run;
};

// Both throw BackendUnavailable.

/// NICs made of software, over the backend's DevicePorts.
[[nodiscard]] std::unique_ptr<RealNics> open_soft_nics(const RealSite& site);
/// A context of an Omni-Path adapter for each node.
[[nodiscard]] std::unique_ptr<RealNics> open_hfi1_nics(const RealSite& site);

/// Why no adapter could run the scenario, if none could.
[[nodiscard]] std::optional<std::string> beyond_hfi1(const Scenario& scenario);

}  // namespace hfisim
