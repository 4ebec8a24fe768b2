// Who has which rank in each communicator, and which are revoked. A communicator is never freed, so
// its context ids never come to mean another (CH3-37, CH3-W9).
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "hfisim/host/ch3/envelope.h"

namespace hfisim::ch3 {

class CommunicatorTable {
 public:
  explicit CommunicatorTable(PeerId self) : self_(self) {}

  /// Throws InputError.
  void join(std::uint16_t communicator, std::span<const PeerId> members);
  [[nodiscard]] bool is_joined(std::uint16_t communicator) const {
    return communicator == 0 || ranks_.contains(communicator);
  }
  /// Nothing for a peer that is no member, or if this endpoint has not joined.
  [[nodiscard]] std::optional<std::uint16_t> rank_of(std::uint16_t communicator, PeerId peer) const;
  /// Throws InputError unless an operation may name this scope and this peer, or kAnyPeer.
  void check(Scope scope, PeerId peer) const;
  /// Whether that peer can have sent this, as far as can be told yet (CH3-W8).
  [[nodiscard]] bool is_plausible(PeerId peer, Match match) const;

  /// False if it was revoked already.
  bool revoke(std::uint16_t communicator) { return revoked_.insert(communicator).second; }
  [[nodiscard]] const std::set<std::uint16_t>& revoked() const { return revoked_; }
  /// Whether a revoke rules out traffic with this tag.
  [[nodiscard]] bool bars(std::uint16_t communicator, std::uint64_t tag) const {
    return revoked_.contains(communicator) && !is_recovery(tag);
  }

  /// Keeps a REVOKE until its communicator is joined.
  void note_early_revoke(std::uint16_t communicator, PeerId peer) {
    early_revokers_[communicator].insert(peer);
  }
  [[nodiscard]] std::set<PeerId> take_early_revokers(std::uint16_t communicator);

 private:
  static constexpr std::uint16_t kNoRank = 0xFFFF;

  const PeerId self_;
  std::map<std::uint16_t, std::vector<std::uint16_t>> ranks_;  ///< each by PeerId
  std::set<std::uint16_t> revoked_;
  std::map<std::uint16_t, std::set<PeerId>> early_revokers_;
};

}  // namespace hfisim::ch3
