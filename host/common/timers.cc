#include "hfisim/host/common/timers.h"

namespace hfisim {

Deadline TimerQueue::deadline() const {
  return heap_.empty() ? Deadline{} : heap_.front().due.first;
}

void TimerQueue::fire_due(Instant now) {
  while (!heap_.empty() && heap_.front().due.first <= now) {
    Timer& timer = *heap_.front().timer;
    erase(timer);
    timer.on_due_();
  }
}

void TimerQueue::insert(Timer& timer, Instant when) {
  if (timer.armed() && heap_[timer.position_].due.first == when) return;
  if (!timer.armed()) {
    heap_.emplace_back();
    timer.position_ = heap_.size() - 1;
  }
  settle(timer.position_, {{when, armings_++}, &timer});
}

void TimerQueue::erase(Timer& timer) {
  const std::size_t hole = std::exchange(timer.position_, Timer::kIdle);
  const Entry last = heap_.back();
  heap_.pop_back();
  if (hole < heap_.size()) settle(hole, last);
}

// Moves the hole up or down to where the entry belongs.
void TimerQueue::settle(std::size_t hole, Entry entry) {
  while (hole > 0 && entry.due < heap_[(hole - 1) / 2].due) {
    place(hole, heap_[(hole - 1) / 2]);
    hole = (hole - 1) / 2;
  }
  for (std::size_t child = 2 * hole + 1; child < heap_.size(); child = 2 * hole + 1) {
    if (child + 1 < heap_.size() && heap_[child + 1].due < heap_[child].due) ++child;
    if (entry.due < heap_[child].due) break;
    place(hole, heap_[child]);
    hole = child;
  }
  place(hole, entry);
}

void TimerQueue::place(std::size_t position, Entry entry) {
  heap_[position] = entry;
  entry.timer->position_ = position;
}

}  // namespace hfisim
