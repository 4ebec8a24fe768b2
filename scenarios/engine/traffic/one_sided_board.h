// The scoreboard's part for writes, reads and atomics. Keys, addresses and contents all follow from
// the scenario and its seed, so the two ends need not be in one process.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "hfisim/host/common/remote_memory.h"
#include "hfisim/scenarios/engine/traffic/atomic_reference.h"
#include "hfisim/scenarios/engine/traffic/open_operations.h"

namespace hfisim {

class OneSidedBoard {
 public:
  OneSidedBoard(const std::vector<Stream>& streams, std::uint64_t seed, OpenOperations& open)
      : streams_(streams), seed_(seed), open_(open) {}

  /// Gives the target's endpoint all of the stream's memory; the same again after a restart.
  void expose(StreamId stream, MemoryKeys& keys);
  /// Posts the stream's operation of that number. Throws InputError for an atomic that is too long.
  void post(MessageId message, Endpoint& endpoint, Instant now);

  void finish(OpenOperation& operation, const Completion& completion);
  /// The completion at the target of a write with remote data.
  Finished finish_remote_write(NodeId node, const Completion& completion);

  /// Once the traffic has drained. A later call catches what has been written since.
  void judge_targets();
  [[nodiscard]] std::uint64_t bytes_verified() const { return bytes_verified_; }

 private:
  struct Target {
    BufferPtr memory;
    bool is_judged = false;
  };
  struct Initiator {
    std::optional<AtomicReference> reference;
    /// By operation that fetches: what it must find.
    std::map<std::uint64_t, std::vector<std::uint8_t>> due;
    std::vector<BufferPtr> finished;  ///< those that it read into
  };

  /// Atomics of one stream share the memory of its first.
  [[nodiscard]] std::uint64_t serial_of(MessageId message) const;
  [[nodiscard]] std::vector<RemoteRange> ranges_of(MessageId message) const;
  void post_atomic(OpenOperation& operation, std::span<const RemoteRange> target,
                   Endpoint& endpoint, Instant now);
  void judge_fetched(OpenOperation& operation, Status status);
  void judge_target(MessageId message, Target& target);
  void judge_atomic_target(const Stream& stream, GuardedBuffer& memory) const;

  const std::vector<Stream>& streams_;
  std::uint64_t seed_;
  OpenOperations& open_;
  std::map<StreamId, std::vector<Target>> targets_;
  std::map<StreamId, Initiator> initiators_;
  std::uint64_t bytes_verified_ = 0;
};

}  // namespace hfisim
