// Lets code deep inside a simulation call back onto the stack of whoever started it. A simulated
// host has a small stack of SystemC's, and an interpreter needs its thread's own.
#pragma once

#include <exception>
#include <functional>

#include <ucontext.h>

namespace hfisim {

class SideStack {
 public:
  SideStack();
  ~SideStack();
  SideStack(const SideStack&) = delete;
  SideStack& operator=(const SideStack&) = delete;

  /// Runs `body` on a stack of its own. What it or an errand throws comes out here.
  void run(const std::function<void()>& body);
  [[nodiscard]] bool is_running() const { return body_ != nullptr; }
  /// From within run(), on any stack: runs `errand` on that of run()'s caller. If the errand
  /// throws, this throws something that only a catch-all catches.
  void call_home(const std::function<void()>& errand);

 private:
  static void enter();

  void* memory_;
  ucontext_t home_{};
  ucontext_t side_{};
  const std::function<void()>* body_ = nullptr;
  const std::function<void()>* errand_ = nullptr;
  std::exception_ptr error_;
};

}  // namespace hfisim
