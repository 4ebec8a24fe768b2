// The reference for matching order. Taken in the order posted, each receive must hold the earliest
// message from its sender that it fits and that no earlier receive holds.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "hfisim/scenarios/engine/scenario/stream.h"

namespace hfisim {

struct MessageId {
  StreamId stream = 0;
  std::uint64_t index = 0;
  friend auto operator<=>(MessageId, MessageId) = default;
};

class MatchOrder {
 public:
  /// `sent` has each sender's messages in the order that it posted them.
  MatchOrder(const std::vector<Stream>& streams, std::vector<MessageId> sent);

  /// The message due to the next receive, which belongs to `receiver` and was filled by `sender`.
  [[nodiscard]] std::optional<MessageId> claim(const Stream& receiver, NodeId sender);

 private:
  /// The route, the queue, a mask and what it leaves of a tag.
  using Filter = std::tuple<NodeId, NodeId, std::uint32_t, std::uint64_t, std::uint64_t>;

  std::vector<MessageId> sent_;
  std::vector<bool> claimed_;
  /// Positions in sent_. Each message is listed under every mask that a receive uses.
  std::map<Filter, std::deque<std::size_t>> candidates_;
};

}  // namespace hfisim
