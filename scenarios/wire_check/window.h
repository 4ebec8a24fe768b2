// One TID window, from its grant to its completion (docs/spec/psm-protocol.md 4).
//
// A receiver restarts only for a packet or probe of its current generation (TID-21, TID-24,
// TID-25), so it is never more than one generation ahead of what the sender has been seen to use.
// A window's packets and probes leave by one engine, so they are seen in the order queued.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hfisim/scenarios/wire_check/go_back_n.h"
#include "hfisim/scenarios/wire_check/grant.h"
#include "hfisim/scenarios/wire_check/move.h"
#include "hfisim/scenarios/wire_check/psm_packet.h"

namespace hfisim::wire_check {

class Window {
 public:
  /// The grant is at `position` of `carrier`, which must outlive the window.
  void open(const PsmPacket& cts, const GoBackN& carrier, Position position,
            const SenderLimits& limits);

  // Each returns the position that the packet names. Only the first four object.
  Position send_data(const PsmPacket& packet);
  Position send_answer(const PsmPacket& packet);
  Position send_probe(const PsmPacket& packet);
  void send_completion(const PsmPacket& packet) const;
  Position pass_data(const PsmPacket& packet);
  Position pass_answer(const PsmPacket& packet);
  Position pass_probe(const PsmPacket& packet);

  [[nodiscard]] std::uint32_t rd() const { return state_.rd; }
  [[nodiscard]] std::uint32_t genc() const { return state_.genc; }
  /// Unknown until the sender has used it.
  [[nodiscard]] std::optional<std::uint64_t> sd() const { return state_.sd; }
  [[nodiscard]] Position heard() const { return state_.heard; }
  /// Whether the receiver can accept this data packet, which was passed at `position`.
  [[nodiscard]] bool is_in_order(const PsmPacket& packet, Position position) const {
    return position < state_.passed && generation_of(packet.get<bth::Psn>()) == state_.offered;
  }
  /// With a packet for every sequence number, a sequence no longer names one packet (WK-10).
  [[nodiscard]] bool is_ambiguous() const { return pieces_.size() >= kSequenceMask; }

 private:
  static constexpr std::uint32_t kSequenceMask = bth::Sequence::Bits::kMax;

  /// A packet as it was first cut.
  struct Piece {
    std::uint32_t offset;
    std::uint32_t length;
    std::uint32_t first_bytes;
    bool passed;
  };

  struct State {
    SenderLimits limits;
    const GoBackN* carrier = nullptr;
    Position grant_position = 0;
    std::uint32_t rd = 0;
    std::uint32_t genc = 0;
    std::optional<std::uint64_t> sd;
    std::uint32_t first_sequence = 0;

    std::uint32_t used = 0;     ///< the sender's generation
    std::uint32_t offered = 0;  ///< the receiver's
    /// The lowest restart point among the passed NAKs that offer a generation not yet used.
    std::optional<Position> asked_from;
    /// The same, once the sender has taken that generation and until it sends data in it.
    std::optional<Position> restart_from;

    Position cursor = 0;       ///< follows the packet sent last
    Position passed = 0;       ///< the first that was never passed intact
    Position heard = 0;        ///< the highest acknowledgement that was passed
    std::uint32_t probes = 0;  ///< passed, and perhaps unanswered
    bool starts_block = true;
  };

  [[nodiscard]] std::uint32_t generation_of(std::uint32_t psn) const {
    return (psn & state_.limits.psn_mask) / (kSequenceMask + 1);
  }
  [[nodiscard]] Position position_of(std::uint32_t psn) const {
    return (psn - state_.first_sequence) & kSequenceMask;
  }
  [[nodiscard]] std::uint32_t sequence_at(Position position) const {
    return static_cast<std::uint32_t>(state_.first_sequence + position) & kSequenceMask;
  }
  [[nodiscard]] std::uint32_t bytes_sent() const {
    return pieces_.empty() ? 0 : pieces_.back().offset + pieces_.back().length;
  }
  void check_width(const char* verb, std::uint32_t psn) const;
  void check_generation_exists(std::uint32_t generation) const;
  void check_sender(const PsmPacket& packet);
  void check_order(Position position);
  void check_cut(const PsmPacket& packet, Position position);
  void check_nak(const PsmPacket& packet);

  State state_;
  // These keep their storage from one window to the next.
  Grant grant_;
  std::vector<Piece> pieces_;
};

}  // namespace hfisim::wire_check
