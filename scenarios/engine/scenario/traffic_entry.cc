#include "hfisim/scenarios/engine/scenario/traffic_entry.h"

#include "hfisim/host/common/active_messages.h"
#include "hfisim/host/common/communicators.h"
#include "hfisim/scenarios/engine/input/table_reader.h"
#include "hfisim/scenarios/engine/scenario/limits.h"
#include "hfisim/scenarios/engine/scenario/traffic_checks.h"

namespace hfisim {
namespace {

/// The last is no scenario's to ask for, since its receives are of bytes.
constexpr std::array<std::string_view, 8> kStatusNames{
    "ok", "truncated", "cancelled", "unreachable", "denied", "revoked", "not_ready", "mistyped"};

void declare_operation(Settings& keys, TrafficEntry& entry) {
  std::vector<std::string_view> names;
  names.reserve(kOperations.size());
  for (const OperationInfo& operation : kOperations) names.push_back(operation.name);
  keys.choice("op", entry.op, std::move(names), "The kind of operation.");
}

void declare_message_options(Settings& keys, TrafficEntry& entry) {
  keys.count("recv_mask", entry.recv_mask, "The bits of the tag that the receives compare.")
      .defaults_to("all");
  keys.flag("tagged", entry.tagged, "If false, the messages go to the untagged queues.");
  keys.count("communicator", entry.scope.communicator,
             "Its members are the nodes that use it. Every node is in communicator 0.")
      .range(0, kLastCommunicator);
  keys.count("context", entry.scope.context,
             "The context within the communicator. Odd ones are its collectives'.")
      .range(0, kContextsPerCommunicator - 1);
  keys.flag("blocking", entry.blocking,
            "The node starts no other send until each of these has completed.");
  keys.flag("ready", entry.ready, "The sender promises that the receive is already posted.");
  keys.flag("buffered", entry.buffered, "A send is copied at once, and has no completion.");
  keys.flag("remote_data", entry.remote_data,
            "Each message or write carries 8 bytes for the completion at `dst`.");
  keys.choice("probe", entry.probe, {"peek", "claim", "discard"},
              "From `recv_at` on, `dst` looks for each message before receiving it. `claim` is a "
              "matched probe, and `discard` throws the message away.");
  keys.time("cancel_at", entry.cancel_at,
            "When the sends are cancelled. Each that ends as cancelled is then sent again.");
  keys.time("recv_cancel_at", entry.recv_cancel_at,
            "When the receives are cancelled. Each that ends as cancelled is then posted again.");
}

void declare_atomic(Settings& keys, TrafficEntry& entry) {
  keys.choice(
      "atomic", entry.atomic,
      {"min", "max", "sum", "product", "lor", "land", "bor", "band", "lxor", "bxor", "read",
       "write", "cswap", "cswap_ne", "cswap_le", "cswap_lt", "cswap_ge", "cswap_gt", "mswap"},
      "What is done to each element.");
  keys.choice("datatype", entry.datatype,
              {"int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float",
               "double", "float_complex", "double_complex", "long_double", "long_double_complex"},
              "The type of the elements.");
  keys.flag("fetch", entry.fetch,
            "Also returns the previous contents, as `read` and the swaps always do.");
}

}  // namespace

SendMode TrafficEntry::send_mode() const {
  if (sync) return SendMode::kSynchronous;
  if (ready) return SendMode::kReady;
  return buffered ? SendMode::kBuffered : SendMode::kStandard;
}

std::size_t element_bytes(Datatype datatype) {
  constexpr std::array<std::size_t, 14> kSizes{
      1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16, sizeof(long double), 2 * sizeof(long double)};
  return kSizes.at(static_cast<std::size_t>(datatype));
}

std::string_view name_of(Status status) {
  return kStatusNames.at(static_cast<std::size_t>(status));
}

void declare(Settings& keys, TrafficEntry& entry) {
  constexpr std::uint64_t kLastTag = Setting::kAny - 1;
  declare_operation(keys, entry);
  keys.count("src", entry.src, "The node that sends, or starts the operation.")
      .range(0, limits::kLastNode)
      .required();
  keys.count("dst", entry.dst, "The node that receives, or is the target.")
      .range(0, limits::kLastNode)
      .required();
  keys.bytes("size", entry.size_bytes, "The length of each message or operation.")
      .range(0, limits::kMessageBytes)
      .required();
  keys.count("count", entry.count, "How many messages, round trips or operations.")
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
             "How far past a page boundary each receive or target buffer starts.")
      .range(0, kMiB);
  keys.count(
          "segments", entry.segments,
          "The buffers that each side's data is scattered over, unevenly. A target has at most 4.")
      .range(1, limits::kSegments);
  keys.count("tag", entry.tag, "The tag that the messages carry. It may not be 64 ones.")
      .range(0, kLastTag)
      .defaults_to("unique to this entry");
  keys.count("recv_tag", entry.recv_tag, "The tag that the receives ask for.")
      .range(0, kLastTag)
      .or_any()
      .defaults_to("`tag`");
  keys.count("recv_src", entry.recv_src, "The sender that the receives ask for.")
      .range(0, limits::kLastNode)
      .or_any()
      .defaults_to("`src`");
  keys.flag("sync", entry.sync, "A send completes only once a receive has matched it.");
  keys.choice(
          "status", entry.status, {kStatusNames.begin(), kStatusNames.end() - 1},
          "What each operation must end in. `truncated`, `not_ready` and `revoked` describe the "
          "receive. `unreachable` describes the send, whose receive need not end. With a cancel, "
          "`ok` says that it comes too late for all.")
      .defaults_to(
          "cancelled after a cancel, denied with `bad_access`, truncated if the message "
          "is longer than its buffer, else ok");
  declare_message_options(keys, entry);
}

void declare_operation_keys(Settings& keys, TrafficEntry& entry) {
  if (entry.op == Operation::kAtomic) declare_atomic(keys, entry);
  if (is_one_sided(entry.op)) {
    keys.choice("bad_access", entry.bad_access, {"key", "range", "permission"},
                "Spoils the operation's last range: its key is unknown, it ends a byte past the "
                "exposed memory, or that memory does not allow the access.");
  }
  if (entry.op == Operation::kActive) {
    keys.count("arguments", entry.arguments, "The 64-bit words that each carries beside its data.")
        .range(0, kMaxActiveArguments);
    keys.flag("reply", entry.reply, "The handler answers each with one like it.");
  }
}

TrafficEntry read_traffic_entry(const Table& table, std::string_view path,
                                const Protocol& protocol) {
  TrafficEntry entry;
  Settings operation_key;
  declare_operation(operation_key, entry);
  peek_table(table, operation_key, path);

  Settings keys;
  declare(keys, entry);
  declare_operation_keys(keys, entry);
  read_table(table, keys, path);
  check_traffic_entry(entry, table, path, protocol);

  if (!entry.status && entry.bad_access) entry.status = Status::kDenied;
  if (!entry.status && (entry.cancel_at || entry.recv_cancel_at)) entry.status = Status::kCancelled;
  entry.tagged &= protocol.can.tags && is_matched(entry.op);
  return entry;
}

}  // namespace hfisim
