// Everything between two nodes. It hands each packet to the flow or window that it concerns.
//
// A packet belongs to a connection by its connidx (CON-2). When both ends have announced new ones,
// all starts afresh. While only one has, old and new packets look alike, and none is judged.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "hfisim/scenarios/wire_check/direction.h"
#include "hfisim/scenarios/wire_check/move.h"
#include "hfisim/scenarios/wire_check/recovery_clock.h"

namespace hfisim::wire_check {

/// 0 or 1: one of a connection's two ends.
using Side = std::uint32_t;

class Connection {
 public:
  Connection(const SenderLimits& first, const SenderLimits& second, Storage& storage)
      : from_{Direction(first, storage), Direction(second, storage)} {}

  /// The packet has passed check_form().
  Moves send(Side from, const PsmPacket& packet);
  /// `held`: a fault may have kept it back.
  Moves pass(Side from, const PsmPacket& packet, bool held);
  void pass_damaged(Side from, const PsmPacket& packet);
  /// Excuses what a packet that is not as it was sent can have changed at `to`.
  void suspect(Side to, const PsmPacket& packet);
  /// A grant was changed on its way to `to`.
  void suspect_grant(Side to) { from_[to].excuse_windows(); }

  /// Until both ends have connected anew.
  void excuse();
  /// For good: an end may have adopted a forged connidx.
  void mislead();

  /// Whether `packet` is addressed to the context of that end.
  [[nodiscard]] bool is_addressed(Side to, const PsmPacket& packet) const;
  [[nodiscard]] bool has_epid(Side side, std::uint32_t epid) const {
    return ends_[side].epid == epid;
  }
  /// Whether its receiver may take `packet` for another peer's.
  [[nodiscard]] bool is_astray(Side from, const PsmPacket& packet) const {
    return misled_ && !packet.is_connection() && !is_current(1 - from, packet);
  }
  [[nodiscard]] Losses& losses() { return losses_; }

 private:
  struct End {
    std::optional<std::uint32_t> connidx;  ///< what packets to this end carry
    std::optional<std::uint32_t> key;      ///< of its connect request, until it disconnects
    std::uint32_t epid = 0;
    bool renewed = false;  ///< it has a new connidx, which no packet has carried yet
  };

  [[nodiscard]] bool is_current(Side to, const PsmPacket& packet) const {
    return ends_[to].connidx == packet.get<field::ConnIdx>();
  }
  void send_handshake(Side from, const PsmPacket& packet);
  void announce(Side from, const PsmPacket& packet);
  Moves send_sequenced(Side from, const PsmPacket& packet);
  Move send_answer(Side from, const PsmPacket& packet);
  Move pass_answer(Side from, const PsmPacket& packet);

  std::array<End, 2> ends_;
  std::array<Direction, 2> from_;
  Losses losses_;
  bool judged_ = true;
  bool first_ = true;     ///< no earlier connection can have packets on their way
  bool closing_ = false;  ///< every end that connected has asked to disconnect
  bool misled_ = false;
};

}  // namespace hfisim::wire_check
