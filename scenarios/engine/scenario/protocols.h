// The registry of host stacks: the only place where the engine names one.
#pragma once

#include <span>

#include "hfisim/host/common/protocol.h"

namespace hfisim {

enum class NicKind { kHfi, kUsnic };

struct Registration {
  const Protocol* protocol = nullptr;
  NicKind default_nic = NicKind::kHfi;
};

/// The first is the default.
[[nodiscard]] std::span<const Registration> protocols();

}  // namespace hfisim
