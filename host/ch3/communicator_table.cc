#include "hfisim/host/ch3/communicator_table.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/host/ch3/channel.h"

namespace hfisim::ch3 {

void CommunicatorTable::join(std::uint16_t communicator, std::span<const PeerId> members) {
  const auto refusal = [communicator](std::string_view cause) {
    return InputError(fmt::format("communicator = {}: {}", communicator, cause));
  };
  if (communicator > kLastCommunicator)
    throw refusal(fmt::format("the last is {}", kLastCommunicator));
  if (is_joined(communicator)) throw refusal("it exists already");
  if (std::ranges::find(members, self_) == members.end()) {
    throw refusal(fmt::format("node {} joins it, but is no member", self_));
  }
  const PeerId last = std::ranges::max(members);
  if (last >= kMaxPeers) throw refusal(fmt::format("CH3 has peers 0 to {}", kMaxPeers - 1));
  std::vector<std::uint16_t> ranks(last + 1, kNoRank);
  std::uint16_t rank = 0;
  for (const PeerId member : members) {
    if (std::exchange(ranks[member], rank++) != kNoRank) {
      throw refusal(fmt::format("node {} is a member twice", member));
    }
  }
  ranks_[communicator] = std::move(ranks);
}

std::optional<std::uint16_t> CommunicatorTable::rank_of(std::uint16_t communicator,
                                                        PeerId peer) const {
  if (communicator == 0) return static_cast<std::uint16_t>(peer);
  const auto found = ranks_.find(communicator);
  if (found == ranks_.end() || peer >= found->second.size() || found->second[peer] == kNoRank) {
    return std::nullopt;
  }
  return found->second[peer];
}

void CommunicatorTable::check(Scope scope, PeerId peer) const {
  if (!is_joined(scope.communicator)) {
    throw InputError(
        fmt::format("communicator = {}: node {} has not joined it", scope.communicator, self_));
  }
  if (scope.context >= kContextsPerCommunicator) {
    throw InputError(fmt::format("context = {}: a communicator has contexts 0 to {}", scope.context,
                                 kContextsPerCommunicator - 1));
  }
  if (peer != kAnyPeer && !rank_of(scope.communicator, peer)) {
    throw InputError(
        fmt::format("communicator = {}: node {} is no member", scope.communicator, peer));
  }
}

bool CommunicatorTable::is_plausible(PeerId peer, Match match) const {
  const bool is_negative_tag = Field<31, 1>::get(match.tag) != 0;
  if (is_negative_tag || match.rank >= kMaxPeers ||
      ContextOffset::get(match.context_id) >= kContextsPerCommunicator) {
    return false;
  }
  const std::uint16_t communicator = communicator_of(match.context_id);
  return !is_joined(communicator) || rank_of(communicator, peer) == match.rank;
}

std::set<PeerId> CommunicatorTable::take_early_revokers(std::uint16_t communicator) {
  const auto entry = early_revokers_.extract(communicator);
  return entry ? std::move(entry.mapped()) : std::set<PeerId>{};
}

}  // namespace hfisim::ch3
