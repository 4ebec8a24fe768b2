// RxR behind the Endpoint interface.
#pragma once

#include <memory>

#include "hfisim/host/common/protocol.h"
#include "hfisim/host/rxr/config.h"

namespace hfisim::rxr {

[[nodiscard]] std::unique_ptr<Endpoint> make_endpoint(const Config& config,
                                                      const StackEnvironment& node);

}  // namespace hfisim::rxr
