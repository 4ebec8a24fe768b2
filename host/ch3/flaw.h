// Why a handler refuses a packet. A stream cannot be realigned, so each ends its connection.
#pragma once

namespace hfisim::ch3 {

enum class [[nodiscard]] Flaw {
  kNone,
  kUnknownType,  ///< CH3-W4
  kBadLength,    ///< CH3-W6
  kBadEnvelope,  ///< CH3-W8
  kBadHandle,    ///< CH3-W5
  kBadControl,   ///< an `ack` that makes no sense, or a packet that a CLOSE had ruled out
  kOverBudget,   ///< CH3-12 and CH3-W7
};

}  // namespace hfisim::ch3
