// Posts one node's operations when they are due. It visits only the streams that can move.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "hfisim/host/common/endpoint.h"
#include "hfisim/scenarios/engine/traffic/scoreboard.h"

namespace hfisim {

class NodeTraffic {
 public:
  NodeTraffic(NodeId node, const std::vector<Stream>& streams, Scoreboard& scoreboard);

  /// Gives this node its end of the stream. Call it in file order.
  void add(StreamId stream);
  /// Starts the clock that posting times count from.
  void start(Instant origin) { origin_ = origin; }

  /// Each posting takes a simulated host some time, in which it does not poll.
  void post_due(Endpoint& endpoint, Instant now);
  /// Looks for the messages that are probed for. Call it after progress().
  void probe(Endpoint& endpoint, Instant now);
  /// The ends of operations that have no completion of the stack's: buffered sends, and discards.
  [[nodiscard]] std::optional<Completion> next_own_completion();
  void on_finished(const Finished& operation);

  [[nodiscard]] Deadline deadline() const;
  /// Every operation that must complete has, and every cancel has been tried.
  [[nodiscard]] bool done() const { return required_ == 0 && cancels_to_come_ == 0; }
  [[nodiscard]] bool has_open_operations() const { return open_ > 0; }
  /// What it waits for without having posted anything, each to follow "node 3 waits for".
  [[nodiscard]] std::vector<std::string> awaited() const;

 private:
  struct Side {
    StreamId stream = 0;
    bool is_send = false;
    bool started = false;
    bool is_ready = false;
    std::uint64_t posted = 0;
    std::uint64_t finished = 0;
    std::uint64_t notices_due = 0;
    std::vector<std::uint64_t> to_post_again;
  };
  struct Appointment {
    Side* side = nullptr;
    bool cancels = false;  ///< or else it starts the side
  };

  Side& side(StreamId stream) { return *by_stream_.at(stream); }
  void make_ready(Side& side);
  /// How many of its operations may have been posted by now.
  std::uint64_t allowance(const Side& own);
  void post_allowed(Side& side, Endpoint& endpoint, Instant now);
  void post_send(StreamId stream, std::optional<std::uint64_t> cancelled, Endpoint& endpoint,
                 Instant now);
  void post_receive(const Receive& receive, const Stream& stream, Endpoint& endpoint, Instant now);
  void cancel(const Side& side, Endpoint& endpoint, Instant now);
  void take_sighted(Side& side, Endpoint& endpoint, Instant now);

  NodeId node_;
  const std::vector<Stream>& streams_;
  Scoreboard& scoreboard_;
  Deadline origin_;
  std::deque<Side> sides_;
  std::map<StreamId, Side*> by_stream_;
  std::multimap<Duration, Appointment> agenda_;
  std::vector<Side*> ready_;
  std::vector<Side*> probing_;
  /// While a blocking send is open, the other sends wait here.
  std::optional<MessageId> blocked_by_;
  std::deque<Side*> blocked_;
  std::deque<Completion> own_completions_;
  bool needs_progress_ = false;
  std::uint64_t required_ = 0;
  std::uint64_t cancels_to_come_ = 0;
  std::uint64_t open_ = 0;
};

}  // namespace hfisim
