// The packets to one peer that have no verdict yet. It resends only those that are missing.
#pragma once

#include <cstdint>
#include <functional>

#include "hfisim/host/rxr/srd/shared.h"

namespace hfisim::rxr::srd {

class SendFlow {
 public:
  /// `on_timeout` is told how many there have been in a row: 0 at the end of a rest after RNR.
  SendFlow(Shared& shared, Client& client, PeerId peer, std::uint32_t first_window,
           std::function<void(std::uint32_t)> on_timeout);

  /// The packet that is to go on the wire now, if the flow has one.
  [[nodiscard]] Packet* due();
  [[nodiscard]] bool has_room() const;
  /// Gives the packet the next sequence number. It is then due.
  void admit(Packet& packet);
  /// For the packet that is due, just before and just after the driver takes it.
  void stamp(Packet& packet) const;
  void on_sent(Packet& packet);

  void on_report(const Header& header, const Report& report);
  /// Takes all that is on the wire as lost.
  void resend_all();
  /// Drops every packet, and starts again from sequence number 0.
  void reset();

  [[nodiscard]] bool idle() const {
    return unresolved_.empty() && retries_.empty() && resting_.empty();
  }
  [[nodiscard]] bool is_refused() const { return stuck_packets_ > 0; }
  [[nodiscard]] const Packet* oldest() const { return unresolved_.front(); }

 private:
  void resolve(Packet& packet, bool delivered);
  void rest(Packet& packet);
  void end_rest();
  void mark_lost(Packet& packet);
  void time_out();

  Shared& shared_;
  Client& client_;
  const PeerId peer_;
  const std::uint32_t first_window_;
  const std::function<void(std::uint32_t)> on_timeout_;

  LinkedList<Packet> unresolved_;  ///< by sequence number
  LinkedList<Packet> unsent_;      ///< those of them that are new or lost
  LinkedList<Packet> retries_;     ///< refused, and waiting for a new sequence number
  std::uint64_t next_sequence_ = 0;
  std::uint64_t next_stamp_ = 1;
  std::uint32_t on_wire_ = 0;
  std::uint32_t window_;
  bool owes_resend_ = false;  ///< a timeout sends one packet, however full the window is
  std::uint32_t timeouts_ = 0;
  Timer timer_;

  // With kRetryForEver, a packet that has had its immediate retries is stuck until it is delivered,
  // and rests between tries.
  std::size_t stuck_packets_ = 0;
  LinkedList<Packet> resting_;
  std::uint32_t rests_ = 0;
  Timer rest_timer_{shared_.timers, [this] { end_rest(); }};
};

}  // namespace hfisim::rxr::srd
