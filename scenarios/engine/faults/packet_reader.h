// What rules and scripts see of a packet: as its sender made it, with what earlier packets tell.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "hfisim/scenarios/engine/faults/damage.h"

namespace hfisim {

struct RunPhase {
  std::optional<Duration> elapsed;  ///< nothing until all nodes are connected
  bool has_traffic = false;         ///< from then until the traffic has drained
};

struct SeenPacket {
  ConstBytes bytes;  ///< the protocol's packet
  Extent extent;
  Route route;
  RunPhase phase;
  std::optional<std::size_t> opcode;
  // These three have only what the reader was asked for.
  std::optional<std::uint64_t> attempt;
  std::optional<std::uint64_t> entry;
  std::vector<std::optional<std::uint64_t>> fields;  ///< parallel to PacketDecoder::selectors()
};

/// False for a packet that lacks a field which the selection names.
[[nodiscard]] bool selects(const PacketSelection& selection, const SeenPacket& seen,
                           const PacketDecoder& decoder);

class PacketReader {
 public:
  explicit PacketReader(const Scenario& scenario);

  /// Ask before the first packet: attempts and entries cannot be told afterwards.
  void read_for(const PacketSelection& selection);
  void read_everything();

  /// Valid until the next call.
  [[nodiscard]] const SeenPacket& read(ConstBytes wire, Extent extent, Route route, RunPhase phase);

 private:
  void track();
  [[nodiscard]] std::optional<std::uint64_t> count_attempt();
  [[nodiscard]] std::optional<std::uint64_t> entry_of(const MessageTracker::Message& message);

  using Key = std::tuple<NodeId, NodeId, std::uint64_t>;

  const Scenario& scenario_;
  const PacketDecoder& decoder_;
  SeenPacket seen_;
  std::vector<std::size_t> wanted_fields_;
  bool counts_attempts_ = false;
  std::map<Key, std::uint64_t> attempts_;  ///< by route and identity
  std::unique_ptr<MessageTracker> tracker_;
  /// By route and tag. Nothing where several entries share them.
  std::map<Key, std::optional<std::uint64_t>> entries_;
  std::size_t streams_known_ = 0;
};

}  // namespace hfisim
