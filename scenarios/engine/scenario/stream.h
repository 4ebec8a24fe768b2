// A run of equal operations from one node to another, with every default worked out. A pingpong is
// two streams, and any other entry one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hfisim/scenarios/engine/scenario/traffic_entry.h"

namespace hfisim {

using StreamId = std::uint32_t;

enum class Role { kOneWay, kPing, kPong };

struct Stream {
  TrafficEntry entry;
  std::size_t entry_index = 0;
  /// A ping's pong is the next stream.
  Role role = Role::kOneWay;
  NodeId src = 0;
  NodeId dst = 0;
  std::uint64_t tag = 0;
  // What the receives ask for. No source is the wildcard.
  std::optional<NodeId> wanted_src;
  TagFilter wanted{.mask = 0};
  std::uint8_t handler = 0;  ///< of active messages; no other stream on its route has it
  /// Its messages and receives can match only each other, so receive k must get message k.
  bool is_exclusive = true;
  /// The messages of all earlier streams, so that each message of a run has a number.
  std::uint64_t first_serial = 0;

  [[nodiscard]] std::uint64_t recv_size_bytes() const {
    return entry.recv_size_bytes.value_or(entry.size_bytes);
  }
  [[nodiscard]] bool expects_unreachable() const { return entry.status == Status::kUnreachable; }
  /// Messages and receives can match only if this is the same.
  [[nodiscard]] std::uint32_t queue() const;
  /// The completions or handler calls that `dst` gets without posting anything, and that `src`
  /// does.
  [[nodiscard]] std::uint64_t notices_at(NodeId node) const;
  /// The most receives that are posted, or buffers exposed, at once. A long exclusive stream keeps
  /// this many ahead of its sender and reuses their buffers, which no message can tell from all
  /// being posted.
  [[nodiscard]] std::uint64_t receive_horizon() const;
  /// The most memory that its buffers take, roughly.
  [[nodiscard]] double buffer_bytes() const;
  /// "traffic[2] message 5 (node 0 to node 1)".
  [[nodiscard]] std::string describe(std::uint64_t message) const;
};

[[nodiscard]] std::vector<Stream> plan_streams(const std::vector<TrafficEntry>& traffic);

/// Lets add_streams() add traffic that can match these streams, unless they are long.
void expect_more_streams(std::vector<Stream>& streams);
/// For a run that is under way. Throws InputError, and then adds nothing.
void add_streams(std::vector<Stream>& streams, const TrafficEntry& entry);

/// The remote data of a run's message number `serial`, and the reverse.
constexpr std::uint64_t remote_data_of(std::uint64_t serial) {
  return serial ^ 0xD47A'5EED'0000'0000;
}

}  // namespace hfisim
