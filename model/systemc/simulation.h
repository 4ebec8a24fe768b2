// One life of the SystemC kernel. The standard has no restart, so this class alone reaches past it
// and gives each simulation a context of its own. A platform with its own sc_main needs none.
#pragma once

#include <exception>
#include <functional>
#include <memory>

#include "hfisim/model/systemc/agenda.h"

namespace hfisim {

/// Make it before its modules, call end() while they still exist, and destroy it after them.
class Simulation {
 public:
  /// Only where every process is a SimTimer or a Thread that waits for nothing else may they run
  /// ahead of SystemC's time. kRelayed is ahead too and faster, but rings the timers on the
  /// Threads' small stacks.
  enum class Pace { kInStep, kAhead, kRelayed };

  /// Throws std::logic_error if the process already has one.
  explicit Simulation(Pace pace = Pace::kInStep);
  ~Simulation();
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  /// Runs until pause() or until nothing is pending. An exception from a SimTimer or a Thread ends
  /// the simulation, and comes out here as it was thrown.
  void run() { run_before(std::nullopt); }
  /// The same, but only for what happens before `limit`. Returns whether anything is pending.
  bool run_before(Deadline limit);
  void pause() const;
  /// Lets every Thread return, which is the only way to free its stack. No SimTimer rings again.
  void end() noexcept;

  // For SimTimer and Thread. Each also works where there is no Simulation.

  static void call_guarded(const std::function<void()>& body);
  [[nodiscard]] static bool has_ended();
  /// Whether the calling process is running destructors on behalf of an exception.
  [[nodiscard]] static bool is_unwinding();
  /// Notified by end(); null where there is no Simulation.
  [[nodiscard]] static sc_core::sc_event* ending();

 private:
  struct Kernel;

  std::unique_ptr<Kernel> kernel_;
  Pace pace_;
  bool running_ = false;
  bool ended_ = false;
  int uncaught_outside_ = 0;
  std::exception_ptr failure_;
};

}  // namespace hfisim
