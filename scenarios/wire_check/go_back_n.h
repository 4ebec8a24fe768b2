// One go-back-N flow in one direction (docs/spec/psm-protocol.md 3).
//
// A flow's packets leave by one engine, so they are seen in the order in which they were queued.
// What was passed is an upper bound on what each end has heard, and nothing gives a lower one.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hfisim/scenarios/wire_check/move.h"
#include "hfisim/scenarios/wire_check/nak_budget.h"
#include "hfisim/scenarios/wire_check/psm_packet.h"
#include "hfisim/scenarios/wire_check/spares.h"

namespace hfisim::wire_check {

struct SenderLimits {
  std::uint32_t psn_mask = 0;
  std::uint32_t credits = 0;  ///< 0 if unknown
  std::optional<std::uint32_t> first_psn;
};

class GoBackN {
 public:
  /// A first sending, kept until its acknowledgement is passed.
  struct Original {
    std::uint64_t message = 0;  ///< a hash of the header fields that no resend changes
    std::uint32_t offset = 0;
    std::uint32_t first_bytes = 0;
    std::uint16_t length = 0;
    std::uint16_t grant_passes = 0;
    bool passed = false;
  };
  /// Indexed by position, modulo its size, which is a power of two.
  using Ring = std::vector<Original>;

  GoBackN(const SenderLimits& limits, Spares<Ring>& rings) : limits_(limits), rings_(rings) {}

  // Each returns the position that the packet names. Only the first three object.
  Position send_data(const PsmPacket& packet);
  /// An ACK, a NAK, or the acknowledgement on a sequenced packet of the other direction.
  Position send_answer(const PsmPacket& packet);
  [[nodiscard]] Position send_probe(const PsmPacket& packet) const;
  Position pass_data(const PsmPacket& packet, bool held);
  Position pass_answer(const PsmPacket& packet);
  Position pass_probe(const PsmPacket& packet);

  /// It is told of no more packets.
  void excuse() { excused_ = true; }
  [[nodiscard]] bool is_excused() const { return excused_; }

  /// How many different packets were sent.
  [[nodiscard]] Position sent() const { return sent_; }
  /// The first that was never passed intact.
  [[nodiscard]] Position passed() const { return passed_; }
  /// The highest acknowledgement that was passed.
  [[nodiscard]] Position heard() const { return heard_; }
  /// The highest ACK or NAK that was sent.
  [[nodiscard]] Position answered() const { return answered_; }

 private:
  [[nodiscard]] Position position_of(std::uint32_t psn) const;
  [[nodiscard]] std::uint32_t psn_at(Position position) const;
  [[nodiscard]] Original& original(Position position) {
    return ring_[static_cast<std::size_t>(position) & (ring_.size() - 1)];
  }
  void check_width(const char* verb, std::uint32_t psn) const;
  void make_room();
  void check_jump(Position position);
  void check_first_sending(const PsmPacket& packet, std::uint64_t message);
  void check_resend(const PsmPacket& packet, Position position, std::uint64_t message);
  void check_nak(Position position);

  SenderLimits limits_;
  Spares<Ring>& rings_;
  Ring ring_;  ///< holds heard_ to sent_; heard_ <= passed_ <= sent_

  Position sent_ = 0;
  Position cursor_ = 0;  ///< follows the packet sent last
  Position passed_ = 0;
  Position heard_ = 0;
  Position answered_ = 0;

  // NAKs that were passed, and may each still cause one rewind.
  Position lowest_nak_ = 0;
  Position highest_nak_ = 0;
  std::uint32_t naks_ = 0;
  Position rewound_to_ = 0;

  /// The message whose DMA block the packet sent last may have left unfinished.
  std::optional<std::uint64_t> open_block_;
  /// The unfinished message of the newest fragment, and where that ended.
  std::optional<std::uint64_t> open_message_;
  std::uint64_t open_end_ = 0;

  NakBudget budget_;
  /// A grant with the highest PSN was passed, so its receiver may step back from 0 (TID-37).
  bool may_step_below_zero_ = false;
  bool excused_ = false;
};

}  // namespace hfisim::wire_check
