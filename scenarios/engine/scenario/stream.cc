#include "hfisim/scenarios/engine/scenario/stream.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <fmt/core.h>

namespace hfisim {
namespace {

constexpr std::uint64_t kHorizonBytes = 8 * kMiB;
/// A page of guard before a buffer, and up to one after it.
constexpr std::uint64_t kBufferOverheadBytes = 2 * kPageBytes;

std::optional<std::uint64_t> unless_any(std::uint64_t value) {
  return value == Setting::kAny ? std::nullopt : std::optional(value);
}

/// Gives out small tags that no entry names.
class FreshTags {
 public:
  explicit FreshTags(const std::vector<TrafficEntry>& traffic) {
    for (const TrafficEntry& entry : traffic) {
      if (entry.tag) taken_.insert(*entry.tag);
      if (entry.recv_tag) taken_.insert(*entry.recv_tag);
    }
  }
  std::uint64_t next() {
    while (taken_.contains(next_)) ++next_;
    return next_++;
  }

 private:
  std::set<std::uint64_t> taken_;
  std::uint64_t next_ = 1;
};

void mark_shared_streams(std::vector<Stream>& streams) {
  using Filter = std::tuple<NodeId, std::optional<NodeId>, std::optional<std::uint64_t>>;
  struct Contenders {
    std::vector<Stream*> receivers;
    std::vector<Stream*> senders;
  };
  std::map<Filter, Contenders> by_filter;
  for (Stream& stream : streams) {
    by_filter[{stream.dst, stream.wanted_src, stream.wanted_tag}].receivers.push_back(&stream);
  }
  for (Stream& stream : streams) {
    for (const auto src : {std::optional(stream.src), std::optional<NodeId>()}) {
      for (const auto tag : {std::optional(stream.tag), std::optional<std::uint64_t>()}) {
        const auto found = by_filter.find({stream.dst, src, tag});
        if (found != by_filter.end()) found->second.senders.push_back(&stream);
      }
    }
  }
  for (const auto& [filter, contenders] : by_filter) {
    if (contenders.receivers.size() == 1 && contenders.receivers == contenders.senders) continue;
    for (Stream* stream : contenders.receivers) stream->is_exclusive = false;
    for (Stream* stream : contenders.senders) stream->is_exclusive = false;
  }
}

}  // namespace

std::uint64_t Stream::receive_horizon() const {
  if (!is_exclusive) return entry.count;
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
  return fmt::format("traffic[{}] {} {} (node {} to node {})", entry_index,
                     role == Role::kPong ? "answer" : "message", message, src, dst);
}

std::vector<Stream> plan_streams(const std::vector<TrafficEntry>& traffic, bool has_tags) {
  std::vector<Stream> streams;
  FreshTags fresh_tags(traffic);
  for (std::size_t index = 0; const TrafficEntry& entry : traffic) {
    Stream stream{.entry = entry, .entry_index = index++, .src = entry.src, .dst = entry.dst};
    if (const auto wanted = unless_any(entry.recv_src.value_or(entry.src))) {
      stream.wanted_src = static_cast<NodeId>(*wanted);
    }
    if (has_tags) {
      stream.tag = entry.tag ? *entry.tag : fresh_tags.next();
      stream.wanted_tag = unless_any(entry.recv_tag.value_or(stream.tag));
    }
    if (entry.op == Operation::kPingPong) {
      stream.role = Role::kPing;
      streams.push_back(stream);
      stream.role = Role::kPong;
      std::swap(stream.src, stream.dst);
      if (stream.wanted_src) stream.wanted_src = stream.src;
    }
    streams.push_back(stream);
  }
  for (std::uint64_t serial = 0; Stream & stream : streams) {
    stream.first_serial = serial;
    serial += stream.entry.count;
  }
  mark_shared_streams(streams);
  return streams;
}

}  // namespace hfisim
