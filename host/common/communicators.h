// Optional: MPI's communicators. Communicator 0 exists from the start, with every connected peer as
// a member and each one's PeerId as its rank.
#pragma once

#include <cstdint>
#include <span>

#include "hfisim/host/common/endpoint.h"

namespace hfisim {

inline constexpr std::uint16_t kLastCommunicator = 4095;
/// Point-to-point and collective, for the whole, for its within-node part and for its node leaders.
inline constexpr std::uint8_t kContextsPerCommunicator = 6;

/// Messages with these tags still flow on a revoked communicator.
inline constexpr std::uint64_t kShrinkTag = 29;
inline constexpr std::uint64_t kAgreeTag = 30;

class Communicators {
 public:
  /// `members` are in rank order, this endpoint among them. Operations still name PeerIds.
  virtual void join(std::uint16_t communicator, std::span<const PeerId> members, Instant now) = 0;
  /// Tells the other members. Operations on it, waiting or new, complete as kRevoked.
  virtual void revoke(std::uint16_t communicator, Instant now) = 0;

 protected:
  ~Communicators() = default;
};

}  // namespace hfisim
