// A PSM endpoint on one HFI context.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>

#include "hfisim/host/common/protocol.h"
#include "hfisim/host/psm/config.h"

namespace hfisim::psm {

inline constexpr std::uint64_t kMaxMessageBytes = std::numeric_limits<std::uint32_t>::max();

/// Reads the port's info() and mappings(), and calls nothing else on it.
[[nodiscard]] std::unique_ptr<Endpoint> make_endpoint(const Config& config,
                                                      const StackEnvironment& node);

}  // namespace hfisim::psm
