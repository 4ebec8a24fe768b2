#include "hfisim/scenarios/engine/scenario/stream.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/host/common/communicators.h"

namespace hfisim {
namespace {

constexpr std::uint64_t kHorizonBytes = 8 * kMiB;
/// A page of guard before a buffer, and up to one after it.
constexpr std::uint64_t kBufferOverheadBytes = 2 * kPageBytes;

std::optional<std::uint64_t> unless_any(std::uint64_t value) {
  return value == Setting::kAny ? std::nullopt : std::optional(value);
}

/// Gives out small tags that no entry names, and that mean nothing special to any protocol.
class FreshTags {
 public:
  void reserve(const TrafficEntry& entry) {
    if (entry.tag) taken_.insert(*entry.tag);
    if (entry.recv_tag) taken_.insert(*entry.recv_tag);
    if (entry.status == Status::kRevoked) taken_.insert({kShrinkTag, kAgreeTag});
  }
  void reserve(const Stream& stream) {
    reserve(stream.entry);
    taken_.insert(stream.tag);
  }
  std::uint64_t next() {
    while (taken_.contains(next_)) ++next_;
    return next_++;
  }

 private:
  std::set<std::uint64_t> taken_;
  std::uint64_t next_ = 1;
};

/// By stream: whether receive k must get message k.
std::vector<bool> find_exclusive(const std::vector<Stream>& streams) {
  using Filter =
      std::tuple<NodeId, std::uint32_t, std::optional<NodeId>, std::uint64_t, std::uint64_t>;
  struct Contenders {
    std::vector<StreamId> receivers;
    std::vector<StreamId> senders;
  };
  std::map<Filter, Contenders> by_filter;
  std::set<std::uint64_t> masks;
  for (StreamId id = 0; id < streams.size(); ++id) {
    const Stream& stream = streams[id];
    if (!is_matched(stream.entry.op)) continue;
    const auto [tag, mask] = stream.wanted;
    by_filter[{stream.dst, stream.queue(), stream.wanted_src, mask, tag & mask}]
        .receivers.push_back(id);
    masks.insert(mask);
  }
  std::vector<bool> exclusive(streams.size(), true);
  for (StreamId id = 0; id < streams.size(); ++id) {
    const Stream& stream = streams[id];
    if (!is_matched(stream.entry.op)) continue;
    // What is cancelled is posted again, out of its turn.
    exclusive[id] = !stream.entry.cancel_at && !stream.entry.recv_cancel_at;
    for (const auto src : {std::optional(stream.src), std::optional<NodeId>()}) {
      for (const std::uint64_t mask : masks) {
        const auto found =
            by_filter.find({stream.dst, stream.queue(), src, mask, stream.tag & mask});
        if (found != by_filter.end()) found->second.senders.push_back(id);
      }
    }
  }
  for (const auto& [filter, contenders] : by_filter) {
    if (contenders.receivers.size() == 1 && contenders.receivers == contenders.senders) continue;
    for (const StreamId id : contenders.receivers) exclusive[id] = false;
    for (const StreamId id : contenders.senders) exclusive[id] = false;
  }
  return exclusive;
}

std::uint8_t free_handler(const std::vector<Stream>& streams, const Stream& added) {
  const auto taken = std::ranges::count_if(streams, [&added](const Stream& other) {
    return other.entry.op == Operation::kActive && other.src == added.src && other.dst == added.dst;
  });
  if (taken > UINT8_MAX) {
    throw InputError(
        fmt::format("traffic[{}]: one node has at most 256 entries of active messages "
                    "for another, since each needs a handler",
                    added.entry_index));
  }
  return static_cast<std::uint8_t>(UINT8_MAX - taken);
}

void append(std::vector<Stream>& streams, const TrafficEntry& entry, FreshTags& fresh_tags) {
  Stream stream{.entry = entry, .src = entry.src, .dst = entry.dst};
  if (!streams.empty()) {
    stream.entry_index = streams.back().entry_index + 1;
    stream.first_serial = streams.back().first_serial + streams.back().entry.count;
  }
  if (const auto wanted = unless_any(entry.recv_src.value_or(entry.src))) {
    stream.wanted_src = static_cast<NodeId>(*wanted);
  }
  if (entry.tagged) {
    stream.tag = entry.tag ? *entry.tag : fresh_tags.next();
    if (const auto wanted = unless_any(entry.recv_tag.value_or(stream.tag))) {
      stream.wanted = {*wanted, entry.recv_mask.value_or(TagFilter{}.mask)};
    }
  }
  if (entry.op == Operation::kActive) stream.handler = free_handler(streams, stream);
  if (entry.op == Operation::kPingPong) {
    stream.role = Role::kPing;
    streams.push_back(stream);
    stream.role = Role::kPong;
    stream.first_serial += entry.count;
    std::swap(stream.src, stream.dst);
    if (stream.wanted_src) stream.wanted_src = stream.src;
  }
  streams.push_back(stream);
}

/// Judging it as shared then changes nothing about how it is played.
bool is_short_message_stream(const Stream& stream) {
  return is_matched(stream.entry.op) && stream.receive_horizon() == stream.entry.count;
}

}  // namespace

std::uint32_t Stream::queue() const {
  return std::uint32_t{entry.tagged} << 24 | std::uint32_t{entry.scope.context} << 16 |
         entry.scope.communicator;
}

std::uint64_t Stream::notices_at(NodeId node) const {
  const bool at_target =
      entry.op == Operation::kActive || (entry.op == Operation::kWrite && entry.remote_data);
  const bool succeeds = entry.status.value_or(Status::kOk) == Status::kOk;
  return succeeds && (node == dst ? at_target : entry.reply) ? entry.count : 0;
}

std::uint64_t Stream::receive_horizon() const {
  if (entry.op == Operation::kAtomic || entry.op == Operation::kActive) return 1;
  if (!is_exclusive || is_one_sided(entry.op)) return entry.count;
  // A send completes a little before its receive is collected, and a buffered one long before.
  const std::uint64_t in_flight = role == Role::kOneWay ? entry.outstanding : 1;
  // How far a sender gets ahead depends on its messages, however large their buffers are.
  const std::uint64_t each_bytes =
      role == Role::kOneWay ? std::min(entry.size_bytes, recv_size_bytes()) : recv_size_bytes();
  const std::uint64_t ahead = kHorizonBytes / std::max<std::uint64_t>(each_bytes, kPageBytes);
  return std::min(entry.count, std::max(2 * in_flight + 2, ahead));
}

double Stream::buffer_bytes() const {
  const std::uint64_t overhead = kBufferOverheadBytes + std::uint64_t{entry.segments} * 128;
  const std::uint64_t sends = std::min<std::uint64_t>(entry.count, entry.outstanding);
  return static_cast<double>(receive_horizon()) *
             static_cast<double>(recv_size_bytes() + entry.recv_offset_bytes + overhead) +
         static_cast<double>(sends) * static_cast<double>(entry.size_bytes + overhead);
}

std::string Stream::describe(std::uint64_t message) const {
  std::string_view kind = is_one_sided(entry.op) ? name_of(entry.op) : "message";
  if (role == Role::kPong) kind = "answer";
  return fmt::format("traffic[{}] {} {} (node {} to node {})", entry_index, kind, message, src,
                     dst);
}

std::vector<Stream> plan_streams(const std::vector<TrafficEntry>& traffic) {
  std::vector<Stream> streams;
  FreshTags fresh_tags;
  for (const TrafficEntry& entry : traffic) fresh_tags.reserve(entry);
  for (const TrafficEntry& entry : traffic) append(streams, entry, fresh_tags);
  const std::vector<bool> exclusive = find_exclusive(streams);
  for (StreamId id = 0; id < streams.size(); ++id) streams[id].is_exclusive = exclusive[id];
  return streams;
}

void expect_more_streams(std::vector<Stream>& streams) {
  for (Stream& stream : streams) stream.is_exclusive &= !is_short_message_stream(stream);
}

void add_streams(std::vector<Stream>& streams, const TrafficEntry& entry) {
  FreshTags fresh_tags;
  for (const Stream& stream : streams) fresh_tags.reserve(stream);
  fresh_tags.reserve(entry);
  std::vector<Stream> all = streams;
  append(all, entry, fresh_tags);
  const std::vector<bool> exclusive = find_exclusive(all);
  for (StreamId id = 0; id < streams.size(); ++id) {
    if (!streams[id].is_exclusive || exclusive[id]) continue;
    throw InputError(fmt::format(
        "traffic[{}]: it could match traffic[{}], which is too long to be given a rival once it is "
        "under way; use another tag, or put both in the scenario",
        all.back().entry_index, streams[id].entry_index));
  }
  for (std::size_t id = streams.size(); id < all.size(); ++id) {
    all[id].is_exclusive = exclusive[id] && !is_short_message_stream(all[id]);
    streams.push_back(all[id]);
  }
}

}  // namespace hfisim
