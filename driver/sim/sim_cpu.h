// A simulated CPU: a thread that runs one program, and charges it for time. Work is only added up
// as it is spent, and waited out in one go before the program next touches the world.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "hfisim/driver/api/work.h"
#include "hfisim/driver/sim/sim_config.h"
#include "hfisim/model/systemc/process.h"

namespace hfisim {

/// Its times are SystemC's.
class SimCpu {
 public:
  explicit SimCpu(const HostCosts& costs);

  void start(std::function<void()> program);

  [[nodiscard]] Instant now() const { return simulated_now() + owed_; }
  void charge(Duration time) { owed_ += time; }
  void spend(Work kind, std::size_t bytes);

  /// Waits out the work, and any stall. Once the run has been abandoned it throws, to unwind the
  /// program.
  void settle();
  /// For calls that a destructor may make: this one just returns.
  void settle_without_throwing();
  /// As SimHost::sleep_until().
  void sleep_until(Deadline deadline);
  /// As Thread::wait_until().
  template <class Condition>
  bool wait_until(Condition condition) {
    return thread_->wait_until(condition);
  }
  static void leave_if_abandoned();

  void nudge();
  void wake();
  void set_stalled(bool stalled);
  /// While this is on, a stall waits to take hold.
  void defer_stalls(bool defer) { defers_stalls_ = defer; }

 private:
  const HostCosts& costs_;
  ByteRate copy_rate_;
  Duration owed_{0};
  bool is_woken_ = false;
  bool is_stalled_ = false;
  bool defers_stalls_ = false;
  SimTimer deadline_;
  std::optional<Thread> thread_;
};

}  // namespace hfisim
