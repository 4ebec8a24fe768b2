// What a trace remembers of recent packets. It forgets the oldest, so that its size has a bound.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <tuple>
#include <unordered_map>

#include "hfisim/scenarios/engine/faults/framing.h"

namespace hfisim {

/// Tells a resend from a first attempt.
class Attempts {
 public:
  /// Of each route, at least this many identities are remembered, and at most twice as many. That
  /// is less than a 16-bit sequence number takes to wrap.
  static constexpr std::size_t kRemembered = 8192;

  struct Count {
    std::uint64_t attempts = 0;
    std::uint64_t first = 0;  ///< the id of the first
  };

  /// `identity` is PacketDecoder's.
  Count add(Route route, std::uint64_t identity, std::uint64_t id);

 private:
  struct Generations {
    std::unordered_map<std::uint64_t, Count> young;
    std::unordered_map<std::uint64_t, Count> old;
  };

  std::map<std::pair<NodeId, NodeId>, Generations> routes_;
};

/// Only a packet's bytes cross a datagram port. This knows it again by them at the far end.
class Travellers {
 public:
  static constexpr std::size_t kRemembered = 1 << 14;

  void add(std::uint32_t to_nic, ConstBytes bytes, const Provenance& origin);
  /// Forgets the oldest with these bytes, and with the serial of `known` unless that is 0. Returns
  /// its provenance, or `known` if there is none.
  [[nodiscard]] Provenance take(std::uint32_t to_nic, ConstBytes bytes, const Provenance& known);

 private:
  /// The NIC, the bytes' CRC, and a count that keeps equal packets in order.
  using Key = std::tuple<std::uint32_t, std::uint32_t, std::uint64_t>;

  std::map<Key, Provenance> under_way_;
  std::deque<Key> recent_;
  std::uint64_t added_ = 0;
};

}  // namespace hfisim
