// The PSM2 protocol, wire-compatible with libpsm2 (docs/spec/psm-protocol.md).
#pragma once

#include "hfisim/host/common/protocol.h"

namespace hfisim::psm {

[[nodiscard]] const Protocol& protocol();

}  // namespace hfisim::psm
