// Posts one node's sends and receives when they are due. It visits only the streams that can move.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "hfisim/host/common/endpoint.h"
#include "hfisim/scenarios/engine/traffic/scoreboard.h"

namespace hfisim {

class NodeTraffic {
 public:
  NodeTraffic(const std::vector<Stream>& streams, Scoreboard& scoreboard);

  /// Makes this node the stream's sender or receiver. Call it in file order.
  void add(StreamId stream, bool is_send);
  /// Starts the clock that posting times count from.
  void start(Instant now);

  void post_due(Endpoint& endpoint, Instant now);
  void on_finished(const Scoreboard::Finished& operation);

  [[nodiscard]] Deadline deadline() const;
  /// Every operation that must complete has.
  [[nodiscard]] bool done() const { return required_ == 0; }

 private:
  struct Side {
    StreamId stream = 0;
    bool is_send = false;
    Duration start{0};
    bool started = false;
    bool is_ready = false;
    std::uint64_t posted = 0;
    std::uint64_t finished = 0;
  };

  Side& side(StreamId stream, bool is_send) { return *by_stream_.at({stream, is_send}); }
  void make_ready(Side& side);
  /// How many of its operations may have been posted by now.
  std::uint64_t allowance(const Side& own);
  void post(const Side& side, Endpoint& endpoint, Instant now);

  const std::vector<Stream>& streams_;
  Scoreboard& scoreboard_;
  Instant origin_;
  std::deque<Side> sides_;
  std::map<std::pair<StreamId, bool>, Side*> by_stream_;
  std::vector<Side*> unstarted_;  ///< the earliest last
  std::vector<Side*> ready_;
  std::uint64_t required_ = 0;
};

}  // namespace hfisim
