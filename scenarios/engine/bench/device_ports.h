// Opens the real port that a backend names. Both functions throw BackendUnavailable.
#pragma once

#include <memory>
#include <string>

#include "hfisim/driver/api/datagram_driver.h"
#include "hfisim/scenarios/engine/bench/run_options.h"

namespace hfisim {

[[nodiscard]] std::unique_ptr<DevicePort> open_device_port(const RunOptions& options);
[[nodiscard]] std::string describe_device_port(const RunOptions& options);

}  // namespace hfisim
