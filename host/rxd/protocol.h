// RxD, libfabric's reliable messages and RMA over datagrams (docs/spec/rxd.md).
#pragma once

#include "hfisim/host/common/protocol.h"

namespace hfisim::rxd {

[[nodiscard]] const Protocol& protocol();

}  // namespace hfisim::rxd
