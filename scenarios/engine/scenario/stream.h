// A run of equal messages from one node to another, with every default worked out. A message entry
// is one stream, and a pingpong two.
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
  // What the receives ask for. Nothing is the wildcard.
  std::optional<NodeId> wanted_src;
  std::optional<std::uint64_t> wanted_tag;
  /// Its messages and receives can match only each other, so receive k must get message k.
  bool is_exclusive = true;
  /// The messages of all earlier streams, so that each message of a run has a number.
  std::uint64_t first_serial = 0;

  [[nodiscard]] std::uint64_t recv_size_bytes() const {
    return entry.recv_size_bytes.value_or(entry.size_bytes);
  }
  [[nodiscard]] bool expects_unreachable() const { return entry.status == Status::kUnreachable; }
  /// The most receives that are posted at once. A long exclusive stream keeps this many ahead of
  /// its sender and reuses their buffers, which no message can tell from all being posted.
  [[nodiscard]] std::uint64_t receive_horizon() const;
  /// The most memory that its buffers take, roughly.
  [[nodiscard]] double buffer_bytes() const;
  /// "traffic[2] message 5 (node 0 to node 1)".
  [[nodiscard]] std::string describe(std::uint64_t message) const;
};

[[nodiscard]] std::vector<Stream> plan_streams(const std::vector<TrafficEntry>& traffic,
                                               bool has_tags);

}  // namespace hfisim
