// A scenario of the libpsm2 capture, to edit and to play to a checker. A is node 0 and B node 1.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hfisim/scenarios/wire_check/psm_packet.h"
#include "hfisim/scenarios/wire_check/wire_checker.h"

namespace hfisim::wire_check {

/// One packet: by default it is sent, and passed at once.
struct Step {
  std::uint64_t id = 0;
  std::uint32_t src = 0;
  std::uint32_t dst = 0;
  std::int64_t us = 0;
  std::vector<std::uint8_t> bytes;
  bool sent = true;
  std::optional<Condition> passed = Condition::kIntact;
  std::optional<std::size_t> rule;
  /// What is passed, if that is not what was sent.
  std::optional<std::vector<std::uint8_t>> altered;

  template <class F>
  [[nodiscard]] std::uint32_t get() const {
    return F::get(bytes.data());
  }
  template <class F>
  Step& set(std::uint64_t value) {
    F::set(bytes.data(), value);
    return *this;
  }
  template <class F>
  Step& add(std::int64_t change) {
    return set<F>(static_cast<std::uint64_t>(get<F>() + change));
  }
  /// Sets a field of what is passed, and leaves what is sent.
  template <class F>
  Step& alter(std::uint64_t value, Condition condition) {
    if (!altered) altered = bytes;
    F::set(altered->data(), value);
    passed = condition;
    return *this;
  }
  /// Keeps the LRH right.
  Step& resize_payload(std::uint32_t length);
  Step& drop(std::size_t by_rule = 0);
  /// The same packet passed once more, or passed late.
  [[nodiscard]] Step copy() const;
  /// The same bytes, made by hand.
  [[nodiscard]] Step forgery() const;
  /// The same bytes, sent once more.
  [[nodiscard]] Step repeat() const;
  [[nodiscard]] PsmPacket psm() const { return PsmPacket(bytes); }
};

class Exchange {
 public:
  /// The packets that the capture dropped are hit by rules 0, 1 and so on.
  explicit Exchange(const std::string& scenario);
  static std::vector<std::string> scenarios();

  /// The `nth` step with this opcode, from 0.
  Step& at(Opcode opcode, std::size_t nth = 0);
  /// Each invalidates all references to steps.
  void insert_after(const Step& place, Step step);
  void insert_before(const Step& place, Step step);
  void erase(const Step& place);
  void erase_after(const Step& place);

  void play(WireChecker& checker) const;
  [[nodiscard]] std::unique_ptr<WireChecker> play() const;
  /// What a new checker says, or "accepted".
  [[nodiscard]] std::string verdict() const;

  std::vector<Step> steps;
  Options options{.extended_psn = true, .flow_credits = {64, 64}, .initial_psn = {0, 0}};
};

void play_step(const Step& step, WireChecker& checker);

}  // namespace hfisim::wire_check
