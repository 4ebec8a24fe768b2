// Owns every buffer of the traffic and judges every completion. It sees nothing else of a stack,
// and objects by throwing CheckFailure.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "hfisim/scenarios/engine/traffic/active_board.h"
#include "hfisim/scenarios/engine/traffic/latency_meter.h"
#include "hfisim/scenarios/engine/traffic/message_board.h"
#include "hfisim/scenarios/engine/traffic/one_sided_board.h"

namespace hfisim {

class Scoreboard {
 public:
  /// `runs_here` is false for the nodes of other processes.
  Scoreboard(const std::vector<Stream>& streams, std::uint64_t seed,
             std::function<bool(NodeId)> runs_here);
  Scoreboard(const Scoreboard&) = delete;
  Scoreboard& operator=(const Scoreboard&) = delete;

  [[nodiscard]] const OpenOperations& open() const { return open_; }
  [[nodiscard]] MessageBoard& messages() { return messages_; }
  [[nodiscard]] OneSidedBoard& one_sided() { return one_sided_; }
  [[nodiscard]] ActiveBoard& active() { return active_; }
  [[nodiscard]] LatencyMeter& latency() { return latency_; }
  [[nodiscard]] std::vector<MessageId>& shared_sends() { return messages_.shared_sends(); }

  Finished finish(NodeId node, const Completion& completion);
  /// What can be judged only once the traffic has drained.
  void judge_drained();
  /// Catches writes to buffers that no operation has any more.
  void check_idle_buffers();
  [[nodiscard]] std::uint64_t bytes_verified() const;

 private:
  const std::vector<Stream>& streams_;
  OpenOperations open_;
  MessageBoard messages_;
  OneSidedBoard one_sided_;
  ActiveBoard active_;
  LatencyMeter latency_;
};

}  // namespace hfisim
