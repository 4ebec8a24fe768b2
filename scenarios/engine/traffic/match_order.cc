#include "hfisim/scenarios/engine/traffic/match_order.h"

#include <set>
#include <utility>

namespace hfisim {

MatchOrder::MatchOrder(const std::vector<Stream>& streams, std::vector<MessageId> sent)
    : sent_(std::move(sent)), claimed_(sent_.size()) {
  std::set<std::uint64_t> masks;
  for (const Stream& stream : streams) masks.insert(stream.wanted.mask);
  for (std::size_t position = 0; position < sent_.size(); ++position) {
    const Stream& stream = streams[sent_[position].stream];
    for (const std::uint64_t mask : masks) {
      candidates_[{stream.src, stream.dst, stream.queue(), mask, stream.tag & mask}].push_back(
          position);
    }
  }
}

std::optional<MessageId> MatchOrder::claim(const Stream& receiver, NodeId sender) {
  if (receiver.wanted_src.value_or(sender) != sender) return std::nullopt;
  const auto [tag, mask] = receiver.wanted;
  std::deque<std::size_t>& queue =
      candidates_[{sender, receiver.dst, receiver.queue(), mask, tag & mask}];
  while (!queue.empty() && claimed_[queue.front()]) queue.pop_front();
  if (queue.empty()) return std::nullopt;
  claimed_[queue.front()] = true;
  return sent_[queue.front()];
}

}  // namespace hfisim
