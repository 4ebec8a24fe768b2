// An IP address and port, as the kernel takes it and as peers exchange it.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>

#include <netinet/in.h>

#include "hfisim/driver/api/datagram_driver.h"

namespace hfisim::udp {

/// An IPv4 address is held in its IPv6 form, ::ffff:a.b.c.d.
struct IpEndpoint {
  std::array<std::uint8_t, 16> ip{};
  std::uint16_t port = 0;
  friend auto operator<=>(const IpEndpoint&, const IpEndpoint&) = default;
};

union SocketAddress {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;

  /// Throws DriverError unless the text is one numeric unicast address.
  static SocketAddress parse(const std::string& text);
  static SocketAddress copy_of(const sockaddr& address);

  [[nodiscard]] bool is_v6() const { return any.sa_family == AF_INET6; }
  [[nodiscard]] socklen_t size() const { return is_v6() ? sizeof v6 : sizeof v4; }
  [[nodiscard]] IpEndpoint endpoint() const;
};

/// What a port tells its peers.
struct PortAddress {
  SocketAddress socket{};
  std::uint32_t max_datagram_bytes = 0;

  [[nodiscard]] DatagramAddress encode() const;
  /// Throws DriverError unless a socket bound to `local` can send there.
  static PortAddress decode(ConstBytes bytes, const SocketAddress& local);
};

inline constexpr std::uint32_t kMinDatagramBytes = 256;

}  // namespace hfisim::udp
