// Owns every message buffer and judges every completion. It sees nothing else of a stack, and
// objects by throwing CheckFailure.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hfisim/host/common/endpoint.h"
#include "hfisim/scenarios/engine/traffic/guarded_buffer.h"
#include "hfisim/scenarios/engine/traffic/match_order.h"

namespace hfisim {

class Scoreboard {
 public:
  /// Its operation ids are never below this, which leaves the rest for connections.
  static constexpr OperationId kFirstId = OperationId{1} << 32;

  struct Finished {
    MessageId message;
    bool is_send = false;
  };

  Scoreboard(const std::vector<Stream>& streams, std::uint64_t seed);

  /// The stream's next operation, to be posted at once.
  [[nodiscard]] Send begin_send(StreamId stream);
  [[nodiscard]] Receive begin_receive(StreamId stream);
  Finished finish(NodeId node, const Completion& completion);

  /// Judges the receives of streams that can match each other's messages. It waits for the end of
  /// the traffic, because a receive's due depends on all those posted before it.
  void judge_shared_receives();
  /// What judge_shared_receives() needs to know of the senders, in the order that they posted. A
  /// run in several processes first gives each the lists of all.
  [[nodiscard]] std::vector<MessageId>& shared_sends() { return shared_sends_; }
  /// Catches a write to a receive buffer after its completion, or around one that never completed.
  void check_idle_buffers() const;

  /// A node's unfinished operations, each to follow "node 3 waits for".
  [[nodiscard]] std::vector<std::string> awaited(NodeId node) const;
  [[nodiscard]] std::uint64_t bytes_verified() const { return bytes_verified_; }

 private:
  using BufferPtr = std::unique_ptr<GuardedBuffer>;

  struct Side {
    std::uint64_t begun = 0;
    std::vector<BufferPtr> idle;
  };
  struct Posted {
    OperationId id = 0;  ///< 0 while the slot is free
    MessageId message;
    bool is_send = false;
    BufferPtr buffer;
    std::size_t shared_position = 0;
  };
  struct SharedReceive {
    MessageId message;
    std::optional<Completion> completion;
    std::size_t fingerprint = 0;  ///< of the buffer, at the completion
    BufferPtr buffer;
  };

  Posted& begin(StreamId stream, bool is_send);
  void finish_send(Posted& send, const Completion& completion);
  void finish_receive(Posted& receive, const Completion& completion);
  void judge_receive(MessageId receive, MessageId due, const Completion& completion,
                     BufferPtr buffer);
  [[nodiscard]] Pattern pattern_of(MessageId message) const;

  const std::vector<Stream>& streams_;
  std::uint64_t seed_;
  std::vector<Side> senders_;
  std::vector<Side> receivers_;
  std::vector<Posted> slots_;
  std::vector<std::uint32_t> free_slots_;
  std::uint32_t serial_ = 0;
  std::vector<MessageId> shared_sends_;
  std::vector<SharedReceive> shared_receives_;
  std::uint64_t bytes_verified_ = 0;
};

}  // namespace hfisim
