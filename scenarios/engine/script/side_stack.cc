#include "hfisim/scenarios/engine/script/side_stack.h"

#include <new>
#include <utility>

#include <sys/mman.h>

#include "hfisim/base/bytes.h"

namespace hfisim {
namespace {

/// As a main thread has. Only the pages that are reached are ever touched.
constexpr std::size_t kStackBytes = 8 * kMiB;
constexpr std::size_t kGuardBytes = 64 * kKiB;

struct ErrandFailed {};

/// makecontext() cannot pass a pointer.
thread_local SideStack* entering = nullptr;

}  // namespace

SideStack::SideStack()
    : memory_(mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0)) {
  if (memory_ == MAP_FAILED) throw std::bad_alloc();
  mprotect(memory_, kGuardBytes, PROT_NONE);
}

SideStack::~SideStack() { munmap(memory_, kStackBytes); }

void SideStack::enter() {
  SideStack& stack = *entering;
  try {
    (*stack.body_)();
  } catch (...) {
    if (!stack.error_) stack.error_ = std::current_exception();
  }
}

void SideStack::run(const std::function<void()>& body) {
  getcontext(&side_);
  side_.uc_stack = {.ss_sp = memory_, .ss_size = kStackBytes};
  side_.uc_link = &home_;
  makecontext(&side_, enter, 0);
  entering = this;
  body_ = &body;
  for (swapcontext(&home_, &side_); errand_ != nullptr; swapcontext(&home_, &side_)) {
    try {
      (*std::exchange(errand_, nullptr))();
    } catch (...) {
      error_ = std::current_exception();
    }
  }
  body_ = nullptr;
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void SideStack::call_home(const std::function<void()>& errand) {
  if (!error_) {
    errand_ = &errand;
    swapcontext(&side_, &home_);
  }
  if (error_) throw ErrandFailed{};
}

}  // namespace hfisim
