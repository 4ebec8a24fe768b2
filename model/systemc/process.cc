#include "hfisim/model/systemc/process.h"

#include <algorithm>
#include <stdexcept>
#include <systemc>
#include <utility>

#include "hfisim/base/bytes.h"

namespace hfisim {
namespace {

using namespace sc_core;

/// Only the pages that a thread reaches are ever touched.
constexpr int kStackBytes = kMiB;

sc_time to_sc_time(Duration duration) { return sc_time::from_value(duration.count()); }

void require_picoseconds() {
  if (sc_time(1, SC_PS).value() != 1) {
    throw std::logic_error("hfisim's modules need SystemC's default time resolution of 1 ps");
  }
}

}  // namespace

Thread::Thread(const char* name, std::function<void()> body)
    : body_(std::move(body)), resume_(std::make_unique<sc_event>()) {
  require_picoseconds();
  sc_spawn_options options;
  options.set_stack_size(kStackBytes);
  options.set_sensitivity(resume_.get());
  if (sc_event* ending = Simulation::ending()) options.set_sensitivity(ending);
  sc_spawn([this] { Simulation::call_guarded(body_); }, sc_gen_unique_name(name), &options);
}

Thread::~Thread() = default;

void Thread::wait_for(Duration delay) {
  if (!can_wait()) return;
  resume_->notify(to_sc_time(delay));
  wait();
}

void Thread::park() {
  parked_ = true;
  wait();
}

void Thread::nudge() {
  if (std::exchange(parked_, false)) resume_->notify(SC_ZERO_TIME);
}

struct Timer::Events {
  std::array<sc_event, kEvents> all;
};

Timer::Timer(const char* name, std::function<void()> action, Blocking blocking)
    : action_(std::move(action)), events_(std::make_unique<Events>()) {
  require_picoseconds();
  sc_spawn_options options;
  options.spawn_method();
  options.dont_initialize();
  for (sc_event& event : events_->all) options.set_sensitivity(&event);
  sc_spawn([this] { on_event(); }, sc_gen_unique_name(name), &options);

  if (blocking == Blocking::kAllowed) {
    thread_ = std::make_unique<Thread>(name, [this] {
      while (thread_->wait_until([this] { return std::exchange(rung_, false); })) action_();
    });
  }
}

Timer::~Timer() = default;

void Timer::set(Deadline when) {
  due_ = when;
  if (!when) return;
  const Instant now = simulated_now();
  const Instant at = std::max(*when, now);
  if (notified_ != 0 && notified_for_[notified_ - 1] <= at) return;
  notified_ = std::min(notified_ + 1, kEvents);
  notified_for_[notified_ - 1] = at;
  events_->all[notified_ - 1].notify(to_sc_time(at - now));
}

void Timer::on_event() {
  --notified_;
  if (!due_ || *due_ > simulated_now()) {
    set(due_);
    return;
  }
  due_.reset();
  if (!thread_) {
    Simulation::call_guarded(action_);
  } else if (!Simulation::has_ended()) {
    rung_ = true;
    thread_->nudge();
  }
}

}  // namespace hfisim
