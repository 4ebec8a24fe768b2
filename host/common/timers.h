// Timers in a heap, so that neither arming one nor finding the next scans the others.
// Timers that are due at the same instant fire in the order in which they were armed.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "hfisim/base/time.h"

namespace hfisim {

class Timer;

/// Must outlive its timers.
class TimerQueue {
 public:
  [[nodiscard]] Deadline deadline() const;
  /// Fires each timer that is due, those armed meanwhile included.
  void fire_due(Instant now);

 private:
  friend Timer;

  struct Entry {
    std::pair<Instant, std::uint64_t> due;  ///< the time, then the order of arming
    Timer* timer;
  };

  void insert(Timer& timer, Instant when);
  void erase(Timer& timer);
  void settle(std::size_t hole, Entry entry);
  void place(std::size_t position, Entry entry);

  std::vector<Entry> heap_;
  std::uint64_t armings_ = 0;
};

class Timer {
 public:
  /// `on_due` may arm or cancel any timer, but must not destroy this one.
  Timer(TimerQueue& queue, std::function<void()> on_due)
      : queue_(queue), on_due_(std::move(on_due)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { cancel(); }

  /// Replaces any earlier setting.
  void arm(Instant when) { queue_.insert(*this, when); }
  void cancel() {
    if (armed()) queue_.erase(*this);
  }
  [[nodiscard]] bool armed() const { return position_ != kIdle; }

 private:
  friend TimerQueue;
  static constexpr std::size_t kIdle = std::numeric_limits<std::size_t>::max();

  TimerQueue& queue_;
  std::function<void()> on_due_;
  std::size_t position_ = kIdle;
};

}  // namespace hfisim
