// One node's CH3 stack, on any channel.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>

#include "hfisim/host/ch3/channel.h"
#include "hfisim/host/ch3/config.h"
#include "hfisim/host/common/protocol.h"

namespace hfisim::ch3 {

/// MPI's PROC_NULL. An operation that names it completes at once, with no bytes (CH3-13).
inline constexpr PeerId kNullPeer = kAnyPeer - 1;
/// The tag that a receive or probe of kNullPeer reports: MPI's ANY_TAG.
inline constexpr std::uint64_t kNullTag = std::numeric_limits<std::uint64_t>::max();

/// Of `node` it uses only `self` and `events`.
[[nodiscard]] std::unique_ptr<Endpoint> make_endpoint(const Config& config,
                                                      const StackEnvironment& node,
                                                      std::unique_ptr<Channel> channel);

}  // namespace hfisim::ch3
