// A DevicePort on one unreliable-datagram queue pair of an InfiniBand or RoCE device.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "hfisim/driver/api/datagram_driver.h"

namespace hfisim {

struct VerbsOptions {
  /// Default: the first device that has an active port with a GID.
  std::string device;
  /// From 1. Default: the first such port.
  std::optional<std::uint32_t> port;
  /// Default: 0 on InfiniBand. On RoCE, v2 before v1, then routable before link-local, then IPv4.
  std::optional<std::uint32_t> gid_index;
  /// The longest datagram, from 256 to the port's active MTU, which is the default.
  std::optional<std::uint32_t> mtu_bytes;
};

/// Throws DriverError, saying what is lacking and how to get it.
[[nodiscard]] std::unique_ptr<DevicePort> open_verbs_port(const VerbsOptions& options);

/// Opens a port and closes it again. Throws as open_verbs_port() does, or returns a line such as
/// "rxe0 port 1, RoCE v2, GID 1 (::ffff:127.0.0.1), MTU 4096".
[[nodiscard]] std::string describe_verbs_port(const VerbsOptions& options);

}  // namespace hfisim
