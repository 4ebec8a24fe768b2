// RUDP, the go-back-N protocol of the usNIC's reliable endpoints (docs/spec/rudp.md).
#pragma once

#include "hfisim/host/common/protocol.h"

namespace hfisim::rudp {

[[nodiscard]] const Protocol& protocol();

}  // namespace hfisim::rudp
