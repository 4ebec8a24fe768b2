// The registry of host stacks: the only place where the engine names one.
#pragma once

#include <span>

#include "hfisim/host/common/protocol.h"

namespace hfisim {

/// The first is the default.
[[nodiscard]] std::span<const Protocol* const> protocols();

}  // namespace hfisim
