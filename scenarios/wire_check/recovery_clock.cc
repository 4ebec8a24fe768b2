#include "hfisim/scenarios/wire_check/recovery_clock.h"

#include <algorithm>

namespace hfisim::wire_check {
namespace {

using Kind = Move::Kind;

bool acknowledges(const Move& move) { return move.kind == Kind::kAck || move.kind == Kind::kNak; }

/// Whether sending `move` shows that one end has noticed the loss.
bool reveals(const Move& move, const Loss& loss) {
  const Position lost = loss.move.position;
  if (loss.came_late) return move.kind == Kind::kNak && move.position == lost;
  switch (loss.move.kind) {
    case Kind::kData:
      return (move.kind == Kind::kNak && move.position <= lost) ||
             (move.kind == Kind::kProbe && move.position >= lost);
    case Kind::kAck:
      return move.kind == Kind::kProbe;
    default:
      return move.kind == Kind::kProbe || move.kind == Kind::kNak;
  }
}

/// Whether passing `move` does what the lost packet would have done.
bool replaces(const Move& move, const Move& lost) {
  switch (lost.kind) {
    case Kind::kData:
      return move.kind == Kind::kData && move.position == lost.position && move.in_order;
    case Kind::kAck:
      return acknowledges(move) && move.position >= lost.position;
    case Kind::kNak:
      return acknowledges(move) &&
             move.position >= lost.position + (move.kind == Kind::kNak ? 0 : 1);
    case Kind::kProbe:
      return move.kind == Kind::kProbe || move.kind == Kind::kNak ||
             (move.kind == Kind::kAck && move.position > lost.position);
    default:
      return move.kind == lost.kind && move.position == lost.position;
  }
}

void keep_longest(std::optional<Duration>& longest, Duration time) {
  longest = std::max(longest.value_or(time), time);
}

/// Applies `settle` to each loss and move of one stream, and removes the losses that it settles.
template <class Settle>
void sweep(Losses& losses, const Moves& moves, Settle settle) {
  for (const Move& move : {moves.own, moves.piggybacked, moves.completion}) {
    if (move.kind == Kind::kNone) continue;
    std::size_t kept = 0;
    for (Loss& loss : losses) {
      if (loss.move.stream != move.stream || !settle(loss, move)) losses[kept++] = loss;
    }
    losses.resize(kept);
  }
}

}  // namespace

void RecoveryClock::hit(Losses& losses, std::size_t rule, const Move& move, std::uint64_t packet_id,
                        Instant now) {
  auto loss = std::ranges::find_if(losses, [&](const Loss& other) {
    return other.rule == rule && other.move.kind == move.kind && other.move.stream == move.stream &&
           other.move.position == move.position && !other.came_late;
  });
  if (loss == losses.end()) {
    loss = losses.insert(loss, Loss{});
    loss->rule = rule;
    loss->move = move;
    loss->packet_id = packet_id;
    loss->since = now;
  }
  ++loss->hits;
  if (loss->undetected++ == 0) loss->undetected_since = now;
}

Recovery& RecoveryClock::totals(std::size_t rule) {
  if (rule >= by_rule_.size()) by_rule_.resize(rule + 1);
  return by_rule_[rule];
}

void RecoveryClock::detect(Loss& loss, Instant now) {
  Recovery& recovery = totals(loss.rule);
  recovery.detected += loss.undetected;
  keep_longest(recovery.time_to_detect, now - loss.undetected_since);
  loss.undetected = 0;
  loss.came_late = false;
}

void RecoveryClock::recover(const Loss& loss, std::uint64_t hits, Instant now) {
  if (hits == 0) return;
  Recovery& recovery = totals(loss.rule);
  recovery.recovered += hits;
  keep_longest(recovery.time_to_recover, now - loss.since);
}

bool RecoveryClock::settle_by_sent(Loss& loss, const Move& move, Instant now) {
  const bool data = loss.move.kind == Kind::kData;
  if (data && acknowledges(move) && move.position > loss.move.position) {
    // The receiver has it after all, so only a hit that was noticed cost anything.
    recover(loss, loss.hits - loss.undetected, now);
    return true;
  }
  if (move.kind == Kind::kAck && move.position == kWholeWindow) {
    recover(loss, loss.hits, now);
    return true;
  }
  if (loss.undetected != 0 && reveals(move, loss)) detect(loss, now);
  return false;
}

bool RecoveryClock::settle_by_passed(Loss& loss, const Move& move, std::uint64_t packet_id,
                                     Instant now) {
  if (packet_id == loss.packet_id && loss.hits == 1 && loss.undetected == 1) {
    loss.came_late = true;
    return loss.move.kind != Kind::kData;
  }
  if (loss.came_late || !replaces(move, loss.move)) return false;
  recover(loss, loss.hits, now);
  return true;
}

void RecoveryClock::on_sent(Losses& losses, const Moves& moves, Instant now) {
  sweep(losses, moves,
        [&](Loss& loss, const Move& move) { return settle_by_sent(loss, move, now); });
}

void RecoveryClock::on_passed(Losses& losses, const Moves& moves, std::uint64_t packet_id,
                              Instant now) {
  sweep(losses, moves,
        [&](Loss& loss, const Move& move) { return settle_by_passed(loss, move, packet_id, now); });
}

}  // namespace hfisim::wire_check
