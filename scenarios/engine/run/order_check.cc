#include "hfisim/scenarios/engine/run/order_check.h"

#include <fmt/core.h>

namespace hfisim {

bool matches(const EventPattern& pattern, const Story::Happening& happening,
             const Scenario& scenario) {
  if (happening.subject == Story::Subject::kFault) return pattern.fault == happening.number;
  if (happening.kind->name != pattern.event) return false;
  if (!pattern.node) return true;
  const bool of_nic = happening.subject == Story::Subject::kNic;
  return happening.number == (of_nic ? scenario.nic_of(*pattern.node) : *pattern.node);
}

OrderCheck::OrderCheck(const Scenario& scenario, Story& story) : scenario_(scenario) {
  for (const Expectation& expectation : scenario.expectations) {
    if (expectation.kind == Expectation::Kind::kOrder) steps_ = expectation.order;
  }
  came_early_.resize(steps_.size());
  if (!steps_.empty()) story.listen([this](const Story::Happening& happening) { hear(happening); });
}

void OrderCheck::hear(const Story::Happening& happening) {
  if (next_ == steps_.size()) return;
  for (std::size_t step = next_ + 1; step < steps_.size(); ++step) {
    if (matches(steps_[step], happening, scenario_)) came_early_[step] = true;
  }
  if (matches(steps_[next_], happening, scenario_)) ++next_;
}

std::string OrderCheck::disorder() const {
  if (next_ == steps_.size()) return {};
  const std::string& missing = steps_[next_].spelling;
  if (!came_early_[next_]) return fmt::format("order[{}]: {} never happened", next_, missing);
  return fmt::format("order[{}]: {} happened, but not after {}", next_, missing,
                     steps_[next_ - 1].spelling);
}

}  // namespace hfisim
