// Refuses a traffic entry whose keys contradict each other, or that its protocol cannot play.
#pragma once

#include <string_view>

#include "hfisim/scenarios/engine/scenario/traffic_entry.h"

namespace hfisim {

/// `table` is what `entry` was read from. Throws InputError.
void check_traffic_entry(const TrafficEntry& entry, const Table& table, std::string_view path,
                         const Protocol& protocol);

}  // namespace hfisim
