// What a packet means to the stream that it belongs to, whichever kind that is.
#pragma once

#include <cstdint>
#include <limits>

namespace hfisim::wire_check {

/// Counts a flow's or a window's packets from 0, and so never wraps.
using Position = std::int64_t;
/// What a completion acknowledges.
inline constexpr Position kWholeWindow = std::numeric_limits<Position>::max();

struct Move {
  enum class Kind : std::uint8_t {
    kNone,       ///< not judged
    kData,       ///< the packet at `position`
    kAck,        ///< all before `position` arrived
    kNak,        ///< the same, and the rest is wanted again
    kProbe,      ///< did all up to `position` arrive?
    kHandshake,  ///< a connection packet, whose opcode is `position`
  };

  Kind kind = Kind::kNone;
  /// Which of a connection's flows and windows.
  std::uint8_t stream = 0;
  /// For data that is passed: a receiver could accept it, since nothing before it is missing.
  bool in_order = false;
  /// For what is sent: it tells the other end nothing new, so losing it needs no repair.
  bool redundant = false;
  Position position = 0;
};

/// A packet's own move, and the acknowledgements that ride on it.
struct Moves {
  Move own;
  Move piggybacked;
  Move completion;
};

}  // namespace hfisim::wire_check
