#include "hfisim/scenarios/engine/bench/device_ports.h"

#include <array>
#include <string_view>

#include "hfisim/driver/hfi1/hfi1_port.h"
#include "hfisim/driver/udp/udp_port.h"
#ifdef HFISIM_HAS_VERBS
#include "hfisim/driver/verbs/verbs_port.h"
#endif

namespace hfisim {
namespace {

#ifdef HFISIM_HAS_VERBS
VerbsOptions verbs_options(const PortChoice& choice) {
  return {.device = choice.device,
          .port = choice.port,
          .gid_index = choice.gid_index,
          .mtu_bytes = choice.mtu_bytes};
}
std::unique_ptr<DevicePort> open_verbs(const PortChoice& choice) {
  return open_verbs_port(verbs_options(choice));
}
std::string describe_verbs(const PortChoice& choice) {
  return describe_verbs_port(verbs_options(choice));
}
#else
constexpr const char* kNoVerbs =
    "hfisim was built without rdma-core; install libibverbs-dev and build it again";
std::unique_ptr<DevicePort> open_verbs(const PortChoice& /*choice*/) {
  throw DriverError(kNoVerbs);
}
std::string describe_verbs(const PortChoice& /*choice*/) { throw DriverError(kNoVerbs); }
#endif

std::unique_ptr<DevicePort> open_udp(const PortChoice& choice) {
  return open_udp_port({.bind_address = choice.bind_address, .mtu_bytes = choice.mtu_bytes});
}
std::string describe_udp(const PortChoice& choice) {
  (void)open_udp(choice);
  return "UDP sockets on " + choice.bind_address;
}

/// Both functions throw DriverError if the port cannot be opened.
struct PortDriver {
  std::string_view backend;
  std::unique_ptr<DevicePort> (*open)(const PortChoice&);
  std::string (*describe)(const PortChoice&);
};

constexpr std::array kPortDrivers{
    PortDriver{"verbs", open_verbs, describe_verbs},
    PortDriver{"udp", open_udp, describe_udp},
};

const PortDriver& driver_of(const RunOptions& options) {
  for (const PortDriver& driver : kPortDrivers) {
    if (driver.backend == options.backend) return driver;
  }
  throw DriverError(options.backend + " has no row in kPortDrivers, in device_ports.cc");
}

}  // namespace

std::unique_ptr<DevicePort> open_device_port(const RunOptions& options) try {
  return driver_of(options).open(options.port);
} catch (const DriverError& error) {
  throw BackendUnavailable(error.what());
}

std::string describe_device_port(const RunOptions& options) try {
  if (options.backend == "hfi1") return describe_hfi1_port(options.port.device);
  return driver_of(options).describe(options.port);
} catch (const DriverError& error) {
  throw BackendUnavailable(error.what());
}

}  // namespace hfisim
