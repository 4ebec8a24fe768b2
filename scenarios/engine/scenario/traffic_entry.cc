#include "hfisim/scenarios/engine/scenario/traffic_entry.h"

#include <array>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/scenarios/engine/input/table_reader.h"
#include "hfisim/scenarios/engine/scenario/limits.h"

namespace hfisim {
namespace {

constexpr std::array<std::string_view, 6> kStatusNames{"ok",          "truncated", "cancelled",
                                                       "unreachable", "denied",    "revoked"};

void check_supported(const TrafficEntry& entry, std::string_view path, const Protocol& protocol) {
  const auto refuse = [&](std::string_view key, std::string_view lack) {
    throw InputError(fmt::format("{}.{}: {} has no {}", path, key, protocol.name, lack));
  };
  if ((entry.tag || entry.recv_tag) && !protocol.can.tags) {
    refuse(entry.tag ? "tag" : "recv_tag", "tags");
  }
  if (entry.sync && !protocol.can.synchronous_send) refuse("sync", "synchronous send");
  if (entry.size_bytes > protocol.max_message_bytes) {
    refuse("size", fmt::format("message longer than {} bytes", protocol.max_message_bytes));
  }
  if (entry.status == Status::kCancelled || entry.status == Status::kDenied ||
      entry.status == Status::kRevoked) {
    refuse("status", fmt::format("operation that ends as \"{}\"", name_of(*entry.status)));
  }
}

}  // namespace

std::string_view name_of(Status status) {
  return kStatusNames.at(static_cast<std::size_t>(status));
}

void declare(Settings& keys, TrafficEntry& entry) {
  constexpr NodeId kLastNode = limits::kNodes - 1;
  constexpr std::uint64_t kLastTag = Setting::kAny - 1;
  keys.choice("op", entry.op, {"message", "pingpong"},
              "A message goes from `src` to `dst`. In a pingpong, `dst` answers each message with "
              "one like it, and `src` waits for that before it sends the next.");
  keys.count("src", entry.src, "The node that sends.").range(0, kLastNode).required();
  keys.count("dst", entry.dst, "The node that receives.").range(0, kLastNode).required();
  keys.bytes("size", entry.size_bytes, "The length of each message.")
      .range(0, limits::kMessageBytes)
      .required();
  keys.count("count", entry.count, "How many messages, or round trips.")
      .range(1, limits::kMessagesPerEntry);
  keys.count("outstanding", entry.outstanding, "The most sends of this entry in flight at once.")
      .range(1, limits::kOutstanding);
  keys.time("at", entry.at, "When sending starts, counted from when all nodes are connected.");
  keys.time("recv_at", entry.recv_at,
            "When the receives are posted. A later time makes the messages unexpected.");
  keys.bytes("recv_size", entry.recv_size_bytes, "The length of each receive buffer.")
      .range(0, limits::kMessageBytes)
      .defaults_to("`size`");
  keys.bytes("recv_offset", entry.recv_offset_bytes,
             "How far past a page boundary each receive buffer starts.")
      .range(0, kMiB);
  keys.count("segments", entry.segments,
             "The buffers that each side's data is scattered over, unevenly.")
      .range(1, limits::kSegments);
  keys.count("tag", entry.tag, "The tag that the messages carry.")
      .range(0, kLastTag)
      .defaults_to("unique to this entry");
  keys.count("recv_tag", entry.recv_tag, "The tag that the receives ask for.")
      .range(0, kLastTag)
      .or_any()
      .defaults_to("`tag`");
  keys.count("recv_src", entry.recv_src, "The sender that the receives ask for.")
      .range(0, kLastNode)
      .or_any()
      .defaults_to("`src`");
  keys.flag("sync", entry.sync, "A send completes only once a receive has matched it.");
  keys.choice("status", entry.status, {kStatusNames.begin(), kStatusNames.end()},
              "What each operation must end in. `truncated` describes the receive, whose send ends "
              "ok. `unreachable` describes the send, whose receive need not end.")
      .defaults_to("truncated if the message is longer than its buffer, else ok");
}

TrafficEntry read_traffic_entry(const Table& table, std::string_view path,
                                const Protocol& protocol) {
  TrafficEntry entry;
  Settings keys;
  declare(keys, entry);
  read_table(table, keys, path);
  if (entry.src == entry.dst) {
    throw InputError(fmt::format("{}.dst = {}: a node cannot send to itself", path, entry.dst));
  }
  if (entry.recv_src == entry.dst) {
    throw InputError(
        fmt::format("{}.recv_src = {}: a node cannot receive from itself", path, entry.dst));
  }
  if (entry.op == Operation::kPingPong && entry.status == Status::kUnreachable) {
    throw InputError(
        fmt::format("{}.status: an unreachable peer answers no pingpong; use a message", path));
  }
  check_supported(entry, path, protocol);
  return entry;
}

}  // namespace hfisim
