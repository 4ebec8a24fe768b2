// The two kinds of process that the model uses. Both wait on the Agenda, and need SystemC's default
// time resolution of one picosecond.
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
class Thread final : private Agenda::Client {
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
  void on_due() override;

  Agenda& agenda_ = Agenda::current();
  Agenda::Notice notice_{this};
  std::function<void()> body_;
  std::unique_ptr<sc_core::sc_event> resume_;
  bool parked_ = false;
};

/// Whether an action may call wait(), as a TLM target's b_transport() is free to.
enum class Blocking { kNever, kAllowed };

/// Calls its action at a chosen time: from an SC_METHOD, or from a Thread if it may block.
class SimTimer final : private Agenda::Client {
 public:
  SimTimer(const char* name, std::function<void()> action, Blocking blocking = Blocking::kNever);
  ~SimTimer();
  SimTimer(const SimTimer&) = delete;
  SimTimer& operator=(const SimTimer&) = delete;

  /// Replaces the time. One that is not in the future rings after the caller has returned.
  void set(Deadline when) {
    due_ = when.value_or(kNever);
    if (when) post_notice();
  }
  /// Leaves an earlier time as it is.
  void ring_by(CoreClocks when) {
    if (Instant{when} < due_) set(Instant{when});
  }

 private:
  static constexpr Instant kNever = Instant::max();
  /// The agenda keeps a replaced time in its heap until that comes, so a timeout that is moved for
  /// every packet would fill it. A notice is therefore left to come in vain, and an earlier time
  /// takes another.
  static constexpr std::size_t kNotices = 3;

  void post_notice();
  void on_due() override;

  Agenda& agenda_ = Agenda::current();
  std::function<void()> action_;
  Instant due_ = kNever;
  std::size_t posted_ = 0;
  std::array<Instant, kNotices> posted_for_{};  ///< each earlier than the one before
  std::array<Agenda::Notice, kNotices> notices_{{{this}, {this}, {this}}};
  std::unique_ptr<Thread> thread_;
  bool rung_ = false;
};

}  // namespace hfisim
