// One [[traffic]] table.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "hfisim/base/settings.h"
#include "hfisim/host/common/protocol.h"
#include "hfisim/scenarios/engine/input/value.h"

namespace hfisim {

using NodeId = PeerId;

enum class Operation { kMessage, kPingPong };

struct TrafficEntry {
  Operation op = Operation::kMessage;
  NodeId src = 0;
  NodeId dst = 0;
  std::uint64_t size_bytes = 0;
  std::uint64_t count = 1;
  std::uint32_t outstanding = 64;
  Duration at{0};
  Duration recv_at{0};
  std::optional<std::uint64_t> recv_size_bytes;
  std::uint32_t recv_offset_bytes = 0;
  std::uint32_t segments = 1;
  std::optional<std::uint64_t> tag;
  std::optional<std::uint64_t> recv_tag;  ///< Setting::kAny is the wildcard
  std::optional<std::uint64_t> recv_src;  ///< likewise
  bool sync = false;
  std::optional<Status> status;
};

[[nodiscard]] std::string_view name_of(Status status);

void declare(Settings& keys, TrafficEntry& entry);

/// Also refuses what the protocol cannot do.
[[nodiscard]] TrafficEntry read_traffic_entry(const Table& table, std::string_view path,
                                              const Protocol& protocol);

}  // namespace hfisim
