// One node's RUDP stack, on a DatagramDriver that it has to itself.
#pragma once

#include <memory>

#include "hfisim/host/rudp/context.h"

namespace hfisim::rudp {

[[nodiscard]] std::unique_ptr<Endpoint> make_endpoint(const Config& config,
                                                      const StackEnvironment& node);
/// `sink` must outlive the endpoint.
[[nodiscard]] std::unique_ptr<StreamEndpoint> make_stream_endpoint(const Config& config,
                                                                   const StackEnvironment& node,
                                                                   StreamSink& sink);

}  // namespace hfisim::rudp
