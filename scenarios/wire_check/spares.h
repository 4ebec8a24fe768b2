// Storage that an idle flow or a finished window gives back, for the next busy one to take.
#pragma once

#include <utility>
#include <vector>

namespace hfisim::wire_check {

template <class T>
class Spares {
 public:
  /// An empty value if there is no spare.
  [[nodiscard]] T take() {
    if (spares_.empty()) return T{};
    T spare = std::move(spares_.back());
    spares_.pop_back();
    return spare;
  }
  void give(T spare) { spares_.push_back(std::move(spare)); }

 private:
  std::vector<T> spares_;
};

}  // namespace hfisim::wire_check
