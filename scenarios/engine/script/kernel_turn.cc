#include "hfisim/scenarios/engine/script/kernel_turn.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

namespace hfisim {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kBetweenInterruptChecks{50};
constexpr std::chrono::seconds kLongestScriptCall{3};

struct Kernel {
  std::mutex mutex;
  std::condition_variable freed;
  std::optional<KernelTurn::Holder> holder;
  std::thread::id thread;
  std::optional<Clock::time_point> in_script_since;

  void refuse_endless_wait() const {
    const auto refuse = [](const std::string& cause) {
      throw BenchError("a process runs one simulation at a time, and " + cause);
    };
    if (holder == KernelTurn::Holder::kSteppedRun) refuse("a Bench is open; finish or close it");
    if (thread == std::this_thread::get_id()) refuse("this call comes from inside one");
    if (in_script_since && Clock::now() - *in_script_since > kLongestScriptCall) {
      refuse("another thread's has stopped in its on_packet");
    }
  }
};

/// Never destroyed, since a thread may still wait for it as the process ends.
Kernel& kernel() {
  static Kernel& only = *new Kernel;
  return only;
}

}  // namespace

KernelTurn::KernelTurn(Holder holder, const std::function<void()>& check_interrupt) {
  std::unique_lock lock(kernel().mutex);
  while (kernel().holder) {
    kernel().refuse_endless_wait();
    kernel().freed.wait_for(lock, kBetweenInterruptChecks);
    lock.unlock();
    check_interrupt();
    lock.lock();
  }
  kernel().holder = holder;
  kernel().thread = std::this_thread::get_id();
}

KernelTurn::~KernelTurn() {
  const std::scoped_lock lock(kernel().mutex);
  kernel().holder.reset();
  kernel().in_script_since.reset();
  kernel().freed.notify_all();
}

void KernelTurn::note_script(bool enters) {
  const std::scoped_lock lock(kernel().mutex);
  kernel().in_script_since = enters ? std::optional(Clock::now()) : std::nullopt;
}

}  // namespace hfisim
