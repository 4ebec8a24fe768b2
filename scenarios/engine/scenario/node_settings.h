// The tables [node3.nic] and [node3.host], which set one node apart from the rest.
#pragma once

#include <optional>
#include <string_view>

#include "hfisim/scenarios/engine/scenario/scenario.h"

namespace hfisim {

/// 3 for "node3".
[[nodiscard]] std::optional<NodeId> node_named(std::string_view key);

/// Fills in `special_nodes`, once the rest of `top` has been read. Throws InputError.
void read_special_nodes(const Table& top, Scenario& scenario);

}  // namespace hfisim
