#include "hfisim/driver/sim/sim_cpu.h"

#include <utility>

#include "hfisim/base/errors.h"

namespace hfisim {
namespace {

/// Not a std::exception, so that it passes a program's own handlers.
struct Abandoned {};

}  // namespace

SimCpu::SimCpu(const HostCosts& costs)
    : costs_(costs),
      copy_rate_(costs.copy_bits_per_second),
      deadline_("deadline", [this] { wake(); }) {}

void SimCpu::start(std::function<void()> program) {
  ensure(!thread_, "a node is given one program");
  thread_.emplace("cpu", [this, program = std::move(program)] {
    settle();
    program();
  });
}

void SimCpu::spend(Work kind, std::size_t bytes) {
  switch (kind) {
    case Work::kPost:
      return charge(costs_.post);
    case Work::kPoll:
      return charge(costs_.poll);
    case Work::kReceive:
      return charge(costs_.receive);
    case Work::kSend:
      return charge(costs_.send);
    case Work::kMatch:
      return charge(costs_.match);
    case Work::kCopy:
      return charge(copy_rate_.time_for(bytes));
  }
}

void SimCpu::settle_without_throwing() {
  if (!thread_) return;
  if (owed_ != Duration{0}) thread_->wait_for(std::exchange(owed_, Duration{0}));
  thread_->wait_until([this] { return !is_stalled_ || defers_stalls_; });
}

void SimCpu::settle() {
  settle_without_throwing();
  leave_if_abandoned();
}

void SimCpu::leave_if_abandoned() {
  if (Simulation::has_ended() && !Simulation::is_unwinding()) throw Abandoned{};
}

void SimCpu::sleep_until(Deadline deadline) {
  settle();
  if (!is_woken_ && (!deadline || *deadline > simulated_now())) {
    deadline_.set(deadline);
    thread_->wait_until([this] { return is_woken_ && !is_stalled_; });
    deadline_.set(std::nullopt);
    leave_if_abandoned();
  }
  is_woken_ = false;
}

void SimCpu::nudge() {
  if (thread_) thread_->nudge();
}

void SimCpu::wake() {
  is_woken_ = true;
  nudge();
}

void SimCpu::set_stalled(bool stalled) {
  is_stalled_ = stalled;
  nudge();
}

}  // namespace hfisim
