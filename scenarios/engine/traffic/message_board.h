// The scoreboard's part for messages that are matched.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "hfisim/scenarios/engine/traffic/open_operations.h"

namespace hfisim {

class MessageBoard {
 public:
  MessageBoard(const std::vector<Stream>& streams, std::uint64_t seed, OpenOperations& open,
               std::function<bool(NodeId)> runs_here);

  /// The stream's next operation, or else the one in place of `cancelled`. Post it at once.
  [[nodiscard]] Send begin_send(StreamId stream, std::optional<std::uint64_t> cancelled = {});
  [[nodiscard]] Receive begin_receive(StreamId stream, std::optional<std::uint64_t> cancelled = {},
                                      std::optional<Sighting> sighting = {});
  void finish_send(OpenOperation& send, const Completion& completion);
  void finish_receive(OpenOperation& receive, const Completion& completion);

  /// Judges the receives of streams that can match each other's messages. It waits for the end of
  /// the traffic, because a receive's due depends on all those posted before it.
  void judge_shared_receives();
  /// What judge_shared_receives() needs to know of the senders, in the order that they posted. A
  /// run in several processes first gives each the lists of all.
  [[nodiscard]] std::vector<MessageId>& shared_sends();
  /// Catches a write to a receive buffer after its completion, or around one that never completed.
  void check_idle_buffers() const;
  [[nodiscard]] std::uint64_t bytes_verified() const { return bytes_verified_; }

 private:
  struct Side {
    std::uint64_t begun = 0;
    std::vector<BufferPtr> idle;
  };
  struct Sides {
    Side sender;
    Side receiver;
    /// Of receives that ended without their message. They are not reused, so a late write shows.
    std::vector<BufferPtr> retired;
  };
  struct SharedReceive {
    MessageId message;
    std::optional<Completion> completion;
    std::size_t fingerprint = 0;  ///< of the buffer, at the completion
    BufferPtr buffer;             ///< null if it ended without a message
  };

  OpenOperation& begin(StreamId stream, bool is_send, std::optional<std::uint64_t> cancelled);
  void check_synchronous(MessageId send);
  void retire(OpenOperation& receive, const Completion& completion);
  /// Takes the buffer, unless it objects: hosts that are still unwinding may touch it.
  void judge_receive(MessageId receive, MessageId due, const Completion& completion,
                     BufferPtr& buffer);
  [[nodiscard]] std::uint64_t serial_of(MessageId message) const;

  const std::vector<Stream>& streams_;
  std::uint64_t seed_;
  OpenOperations& open_;
  std::function<bool(NodeId)> runs_here_;
  std::vector<Sides> sides_;
  /// Of the latest receives: about as many as a stack completes in one go.
  std::array<GuardedBuffer*, 32> latest_buffers_{};
  std::uint64_t receives_begun_ = 0;
  bool has_blocking_sends_ = false;  ///< which may hold up the next message of any stream
  std::vector<MessageId> shared_sends_;
  std::vector<std::size_t> cancelled_sends_;  ///< positions in shared_sends_
  std::vector<SharedReceive> shared_receives_;
  /// By synchronous send: the shared receives that had been posted when it completed.
  std::map<MessageId, std::size_t> receives_before_;
  std::uint64_t bytes_verified_ = 0;
};

}  // namespace hfisim
