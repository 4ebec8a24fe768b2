// What rules and expectations say of the rest of a scenario: its nodes, entries and other faults.
// Each function throws InputError for a reference that leads nowhere.
#pragma once

#include <string_view>

#include "hfisim/scenarios/engine/scenario/scenario.h"

namespace hfisim {

void check_references(const Scenario& scenario);
void check_references(const Scenario& scenario, const PacketSelection& selection,
                      std::string_view path);
void check_references(const Scenario& scenario, const EventPattern& pattern, std::string_view path);

/// Appends a rule to a scenario that has been read. If that throws, the scenario is as it was.
void append_fault(Scenario& scenario, FaultRule rule, std::string_view path);

/// Whether the stream's packets show its tag, by which a MessageTracker follows them.
[[nodiscard]] bool shows_its_tag(const Scenario& scenario, const Stream& stream);

}  // namespace hfisim
