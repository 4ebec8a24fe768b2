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
};

class MatchOrder {
 public:
  /// `sent` has each sender's messages in the order that it posted them.
  MatchOrder(const std::vector<Stream>& streams, std::vector<MessageId> sent);

  /// The message due to the next receive, which belongs to `receiver` and was filled by `sender`.
  [[nodiscard]] std::optional<MessageId> claim(const Stream& receiver, NodeId sender);

 private:
  using Filter = std::tuple<NodeId, NodeId, std::optional<std::uint64_t>>;

  std::vector<MessageId> sent_;
  std::vector<bool> claimed_;
  /// Positions in sent_. Each message is listed under its own tag and under the wildcard.
  std::map<Filter, std::deque<std::size_t>> candidates_;
};

}  // namespace hfisim
