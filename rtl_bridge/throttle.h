// Seeded back-pressure: which of the RTL's six streams the bridge holds back in a cycle.
#pragma once

#include <array>
#include <cstdint>

#include "hfisim/base/random.h"
#include "hfisim/rtl_bridge/rtl_library.h"

namespace hfisim {

class Throttle {
 public:
  enum Stream { kHeaders, kRequests, kResponses, kPieces, kEntries, kTails, kStreams };

  Throttle(BackPressure kind, RandomStream random) : kind_(kind), random_(random) {
    if (kind == BackPressure::kLight) held_in_256_.fill(16);
  }

  void next_cycle() {
    if (kind_ == BackPressure::kVaried && spell_left_ <= 0) begin_spell();
    if (!ready_waits_for_valid_) --spell_left_;
    dice_ = random_.next();
  }
  /// While `ready` waits for `valid`, only deliveries wear the spell out. A `valid` that waits for
  /// `ready` thus hangs, and is caught.
  void count_delivery() {
    if (ready_waits_for_valid_) spell_left_ -= kCyclesPerDelivery;
  }
  [[nodiscard]] bool holds(Stream stream) const {
    return static_cast<std::uint8_t>(dice_ >> 8 * stream) < held_in_256_[stream];
  }
  [[nodiscard]] bool ready_waits_for_valid() const { return ready_waits_for_valid_; }

 private:
  static constexpr std::int64_t kCyclesPerDelivery = 4;

  void begin_spell() {
    constexpr std::array<std::uint8_t, 8> kLevels = {0, 0, 0, 16, 64, 128, 128, 232};
    spell_left_ = 64 + static_cast<std::int64_t>(random_.below(1024));
    const bool is_free = random_.chance(0.5);
    for (std::uint8_t& level : held_in_256_) {
      level = is_free ? 0 : kLevels[random_.below(kLevels.size())];
    }
    ready_waits_for_valid_ = !is_free && random_.chance(0.2);
  }

  BackPressure kind_;
  RandomStream random_;
  std::array<std::uint8_t, kStreams> held_in_256_{};
  std::int64_t spell_left_ = 0;
  std::uint64_t dice_ = 0;
  bool ready_waits_for_valid_ = false;
};

}  // namespace hfisim
