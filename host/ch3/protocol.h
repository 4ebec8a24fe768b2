// CH3, the point-to-point protocol of MPICH, on a stream that RUDP carries (docs/spec/ch3.md).
#pragma once

#include "hfisim/host/common/protocol.h"

namespace hfisim::ch3 {

[[nodiscard]] const Protocol& protocol();

}  // namespace hfisim::ch3
