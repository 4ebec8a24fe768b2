#include "hfisim/scenarios/engine/traffic/match_order.h"

#include <utility>

namespace hfisim {

MatchOrder::MatchOrder(const std::vector<Stream>& streams, std::vector<MessageId> sent)
    : sent_(std::move(sent)), claimed_(sent_.size()) {
  for (std::size_t position = 0; position < sent_.size(); ++position) {
    const Stream& stream = streams[sent_[position].stream];
    candidates_[{stream.src, stream.dst, stream.tag}].push_back(position);
    candidates_[{stream.src, stream.dst, std::nullopt}].push_back(position);
  }
}

std::optional<MessageId> MatchOrder::claim(const Stream& receiver, NodeId sender) {
  if (receiver.wanted_src.value_or(sender) != sender) return std::nullopt;
  std::deque<std::size_t>& queue = candidates_[{sender, receiver.dst, receiver.wanted_tag}];
  while (!queue.empty() && claimed_[queue.front()]) queue.pop_front();
  if (queue.empty()) return std::nullopt;
  claimed_[queue.front()] = true;
  return sent_[queue.front()];
}

}  // namespace hfisim
