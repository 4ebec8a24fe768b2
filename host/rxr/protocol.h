// RxR version 4, the reliable-datagram protocol of libfabric's EFA provider (docs/spec/rxr.md).
#pragma once

#include "hfisim/host/common/protocol.h"

namespace hfisim::rxr {

[[nodiscard]] const Protocol& protocol();

}  // namespace hfisim::rxr
