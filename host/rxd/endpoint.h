// One node's RxD stack, on a DatagramDriver that it has to itself.
#pragma once

#include <memory>

#include "hfisim/host/common/protocol.h"
#include "hfisim/host/rxd/config.h"

namespace hfisim::rxd {

[[nodiscard]] std::unique_ptr<Endpoint> make_endpoint(const Config& config,
                                                      const StackEnvironment& node);

}  // namespace hfisim::rxd
