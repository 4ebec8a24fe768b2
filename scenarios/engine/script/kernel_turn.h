// SystemC's kernel is global, so simulations take turns. A turn is waited for only while it is sure
// to end: the holder of one that has stopped for a script may itself be waiting for the waiter.
#pragma once

#include <functional>
#include <stdexcept>

namespace hfisim {

/// A script asks for what cannot happen, or not now.
class BenchError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class KernelTurn {
 public:
  enum class Holder { kRun, kSteppedRun };

  /// Throws BenchError, and what `check_interrupt` throws.
  KernelTurn(Holder holder, const std::function<void()>& check_interrupt);
  ~KernelTurn();
  KernelTurn(const KernelTurn&) = delete;
  KernelTurn& operator=(const KernelTurn&) = delete;

  /// The holder calls this as it enters its script, and as it leaves it.
  static void note_script(bool enters);
};

}  // namespace hfisim
