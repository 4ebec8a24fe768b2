// Objects at fixed addresses, named by handles that go stale when the object is released.
// A pool grows on demand, and allocates nothing once it has seen its peak.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace hfisim {

struct Handle {
  std::uint32_t index = 0;
  std::uint32_t reuse = 0;  ///< how often the slot had been released before
  friend bool operator==(Handle, Handle) = default;
};

/// The base of whatever a Pool holds.
class Pooled {
 public:
  /// Valid once the constructor has returned.
  [[nodiscard]] Handle handle() const { return handle_; }

 private:
  template <class T>
  friend class Pool;
  Handle handle_;
};

template <class T>
class Pool {
 public:
  Pool() = default;
  /// A count that starts near its wrap lets a short run cross it.
  explicit Pool(std::uint32_t first_reuse) : first_reuse_(first_reuse) {}

  template <class... Arguments>
  T& make(Arguments&&... arguments) {
    if (free_.empty()) {
      slots_.push_back(std::make_unique<Slot>());
      slots_.back()->reuse = first_reuse_;
      free_.push_back(static_cast<std::uint32_t>(slots_.size() - 1));
    }
    const std::uint32_t index = free_.back();
    Slot& slot = *slots_[index];
    T& item = slot.item.emplace(std::forward<Arguments>(arguments)...);
    free_.pop_back();
    static_cast<Pooled&>(item).handle_ = {index, slot.reuse};
    return item;
  }

  /// Destroys the item.
  void release(T& item) {
    const std::uint32_t index = item.handle().index;
    ++slots_[index]->reuse;
    slots_[index]->item.reset();
    free_.push_back(index);
  }

  /// Null for a handle that is stale or was never given out. Where a wire format has room for only
  /// some bits of the reuse count, `reuse_mask` names them.
  [[nodiscard]] T* find(Handle handle, std::uint32_t reuse_mask = ~0U) const {
    if (handle.index >= slots_.size()) return nullptr;
    Slot& slot = *slots_[handle.index];
    return slot.item && (slot.reuse & reuse_mask) == handle.reuse ? &*slot.item : nullptr;
  }

  [[nodiscard]] std::size_t in_use() const { return slots_.size() - free_.size(); }

  /// Visits the live items by index. `visit` may release any of them.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::size_t index = 0; index < slots_.size() && in_use() > 0; ++index) {
      if (slots_[index]->item) visit(*slots_[index]->item);
    }
  }

 private:
  struct Slot {
    std::optional<T> item;
    std::uint32_t reuse = 0;
  };

  std::vector<std::unique_ptr<Slot>> slots_;
  std::vector<std::uint32_t> free_;
  std::uint32_t first_reuse_ = 0;
};

}  // namespace hfisim
