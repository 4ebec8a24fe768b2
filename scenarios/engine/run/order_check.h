// Watches for the order of events that [expect] asks for. Other events may come in between.
#pragma once

#include <string>
#include <vector>

#include "hfisim/scenarios/engine/run/story.h"
#include "hfisim/scenarios/engine/scenario/scenario.h"

namespace hfisim {

[[nodiscard]] bool matches(const EventPattern& pattern, const Story::Happening& happening,
                           const Scenario& scenario);

class OrderCheck {
 public:
  OrderCheck(const Scenario& scenario, Story& story);
  OrderCheck(const OrderCheck&) = delete;
  OrderCheck& operator=(const OrderCheck&) = delete;

  /// Empty if the order has been kept, or none is asked for.
  [[nodiscard]] std::string disorder() const;

 private:
  void hear(const Story::Happening& happening);

  const Scenario& scenario_;
  std::vector<EventPattern> steps_;
  std::vector<bool> came_early_;
  std::size_t next_ = 0;
};

}  // namespace hfisim
