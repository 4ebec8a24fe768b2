// A queue that allocates nothing once it has seen its peak load, which std::deque cannot promise.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace hfisim {

/// A push may move the items, so no reference to one outlives it.
template <class T>
class Fifo {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Counts from the oldest item.
  [[nodiscard]] T& operator[](std::size_t index) { return slots_[(head_ + index) & mask_]; }
  [[nodiscard]] T& front() { return slots_[head_]; }
  [[nodiscard]] T& back() { return (*this)[size_ - 1]; }

  /// A new last item, which holds what pop() left of an earlier one.
  T& append() {
    if (size_ == slots_.size()) grow();
    return (*this)[size_++];
  }
  T& push(T item) { return append() = std::move(item); }

  T pop() {
    T item = std::move(front());
    head_ = (head_ + 1) & mask_;
    --size_;
    return item;
  }

  void clear() {
    while (!empty()) pop();
  }

 private:
  void grow() {
    std::vector<T> larger(std::max<std::size_t>(4, 2 * size_));
    for (std::size_t index = 0; index < size_; ++index) larger[index] = std::move((*this)[index]);
    slots_ = std::move(larger);
    mask_ = slots_.size() - 1;
    head_ = 0;
  }

  std::vector<T> slots_;
  std::size_t mask_ = 0;
  std::size_t head_ = 0;
  std::size_t size_ = 0;
};

}  // namespace hfisim
