// Times what becomes of the packets that faults hit. docs/spec/wire-checker.md defines the times.
#pragma once

#include <cstdint>
#include <vector>

#include "hfisim/base/time.h"
#include "hfisim/scenarios/wire_check/move.h"
#include "hfisim/scenarios/wire_check/wire_checker.h"

namespace hfisim::wire_check {

/// One rule's hits on one packet and its resends, which are not yet made good.
struct Loss {
  std::size_t rule = 0;
  Move move;
  std::uint64_t packet_id = 0;
  std::uint64_t hits = 0;
  std::uint64_t undetected = 0;
  Instant since;
  Instant undetected_since;
  /// It was only held back, and has gone on. Packets that overtook it may yet draw a NAK.
  bool came_late = false;
};
/// A connection's. It is empty nearly always.
using Losses = std::vector<Loss>;

class RecoveryClock {
 public:
  static void hit(Losses& losses, std::size_t rule, const Move& move, std::uint64_t packet_id,
                  Instant now);
  void on_sent(Losses& losses, const Moves& moves, Instant now);
  void on_passed(Losses& losses, const Moves& moves, std::uint64_t packet_id, Instant now);

  [[nodiscard]] Recovery of(std::size_t rule) const {
    return rule < by_rule_.size() ? by_rule_[rule] : Recovery{};
  }

 private:
  Recovery& totals(std::size_t rule);
  void detect(Loss& loss, Instant now);
  void recover(const Loss& loss, std::uint64_t hits, Instant now);
  /// These say whether the loss is settled.
  bool settle_by_sent(Loss& loss, const Move& move, Instant now);
  bool settle_by_passed(Loss& loss, const Move& move, std::uint64_t packet_id, Instant now);

  std::vector<Recovery> by_rule_;
};

}  // namespace hfisim::wire_check
