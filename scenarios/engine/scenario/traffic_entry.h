// One [[traffic]] table.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "hfisim/base/settings.h"
#include "hfisim/host/common/protocol.h"
#include "hfisim/host/common/remote_memory.h"
#include "hfisim/scenarios/engine/input/value.h"

namespace hfisim {

using NodeId = PeerId;

enum class Operation { kMessage, kPingPong, kWrite, kRead, kAtomic, kActive };

struct OperationInfo {
  std::string_view name;
  std::string_view meaning;
};

inline constexpr std::array<OperationInfo, 6> kOperations{{
    {"message", "Messages from `src` to `dst`."},
    {"pingpong", "Round trips from `src` to `dst` and back, one at a time."},
    {"write", "`src` writes to memory that `dst` has exposed, each time to another buffer."},
    {"read", "`src` reads memory that `dst` has exposed, each time from another buffer."},
    {"atomic", "`src` changes memory that `dst` has exposed, each time the same `size` bytes."},
    {"active", "Active messages from `src`, which run a handler at `dst`."},
}};

constexpr std::string_view name_of(Operation op) {
  return kOperations.at(static_cast<std::size_t>(op)).name;
}
constexpr bool is_matched(Operation op) { return op <= Operation::kPingPong; }
constexpr bool is_one_sided(Operation op) { return !is_matched(op) && op != Operation::kActive; }

enum class ProbeKind { kPeek, kClaim, kDiscard };
enum class BadAccess { kKey, kRange, kPermission };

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

  std::optional<std::uint64_t> recv_mask;
  bool tagged = true;
  Scope scope;
  bool blocking = false;
  bool ready = false;
  bool buffered = false;
  bool remote_data = false;
  std::optional<ProbeKind> probe;
  std::optional<Duration> cancel_at;
  std::optional<Duration> recv_cancel_at;

  std::optional<BadAccess> bad_access;
  AtomicOp atomic = AtomicOp::kSum;
  Datatype datatype = Datatype::kUint64;
  bool fetch = false;
  std::uint32_t arguments = 0;
  bool reply = false;

  [[nodiscard]] SendMode send_mode() const;
  [[nodiscard]] bool compares() const { return atomic > AtomicOp::kWrite; }
  [[nodiscard]] bool fetches() const { return fetch || atomic == AtomicOp::kRead || compares(); }
};

[[nodiscard]] std::string_view name_of(Status status);
[[nodiscard]] std::size_t element_bytes(Datatype datatype);

// The keys that every kind of entry knows, and those of `entry.op` alone.
void declare(Settings& keys, TrafficEntry& entry);
void declare_operation_keys(Settings& keys, TrafficEntry& entry);

/// Also refuses what the protocol cannot do, and gives `status` the value that other keys imply.
[[nodiscard]] TrafficEntry read_traffic_entry(const Table& table, std::string_view path,
                                              const Protocol& protocol);

}  // namespace hfisim
