// The two kinds of SystemC process that the model uses. Both need the default time resolution of
// one picosecond.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>

#include "hfisim/base/time.h"
#include "hfisim/model/systemc/simulation.h"

namespace hfisim {

/// An SC_THREAD. Its waits return at once when the Simulation has ended, and also in a destructor
/// that an exception runs, since all threads share the C++ runtime's record of exceptions.
class Thread {
 public:
  Thread(const char* name, std::function<void()> body);
  ~Thread();

  // Only the thread itself calls these three.

  [[nodiscard]] static bool can_wait() {
    return !Simulation::has_ended() && !Simulation::is_unwinding();
  }
  void wait_for(Duration delay);
  /// Whoever makes `condition` true must call nudge(). False if the wait was cut short.
  template <class Condition>
  bool wait_until(Condition condition) {
    while (!condition()) {
      if (!can_wait()) return false;
      park();
    }
    return true;
  }

  void nudge();

 private:
  void park();

  std::function<void()> body_;
  std::unique_ptr<sc_core::sc_event> resume_;
  bool parked_ = false;
};

/// Whether an action may call wait(), as a TLM target's b_transport() is free to.
enum class Blocking { kNever, kAllowed };

/// Calls its action at a chosen time: from an SC_METHOD, or from a Thread if it may block.
class Timer {
 public:
  Timer(const char* name, std::function<void()> action, Blocking blocking = Blocking::kNever);
  ~Timer();

  /// Replaces the time. One that is not in the future rings after the caller has returned.
  void set(Deadline when);
  /// Leaves an earlier time as it is.
  void ring_by(CoreClocks when) {
    if (!due_ || Instant{when} < *due_) set(Instant{when});
  }

 private:
  /// SystemC keeps a cancelled notification in its queue until its time comes, so a timeout that is
  /// moved for every packet would fill it. A notification is therefore left to fire in vain, and an
  /// earlier one takes another event.
  static constexpr std::size_t kEvents = 3;
  struct Events;

  void on_event();

  std::function<void()> action_;
  Deadline due_;
  std::unique_ptr<Events> events_;
  std::array<Instant, kEvents> notified_for_{};  ///< each earlier than the one before
  std::size_t notified_ = 0;
  std::unique_ptr<Thread> thread_;
  bool rung_ = false;
};

}  // namespace hfisim
