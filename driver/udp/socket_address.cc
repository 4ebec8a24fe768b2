#include "hfisim/driver/udp/socket_address.h"

#include <algorithm>
#include <cstring>

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>

namespace hfisim::udp {
namespace {

// The exchanged form. Integers are little endian.
constexpr std::uint8_t kTag = 'U';
constexpr std::size_t kVersionAt = 1;
constexpr std::size_t kPortAt = 2;
constexpr std::size_t kMaxBytesAt = 4;
constexpr std::size_t kIpAt = 8;
constexpr std::size_t kEncodedBytes = 24;

constexpr std::size_t kMappedV4At = 12;

std::uint8_t ip_version(const SocketAddress& address) { return address.is_v6() ? 6 : 4; }

bool is_unicast(const SocketAddress& address) {
  if (address.is_v6()) {
    return !IN6_IS_ADDR_UNSPECIFIED(&address.v6.sin6_addr) &&
           !IN6_IS_ADDR_MULTICAST(&address.v6.sin6_addr);
  }
  const in_addr_t ip = ntohl(address.v4.sin_addr.s_addr);
  return ip != INADDR_ANY && ip != INADDR_BROADCAST && !IN_MULTICAST(ip);
}

}  // namespace

SocketAddress SocketAddress::parse(const std::string& text) {
  SocketAddress address{};
  // getaddrinfo() reads the zone of fe80::1%eth0, but would also take "7" for an IPv4 address.
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_family = AF_INET6};
  addrinfo* found = nullptr;
  if (inet_pton(AF_INET, text.c_str(), &address.v4.sin_addr) == 1) {
    address.v4.sin_family = AF_INET;
  } else if (getaddrinfo(text.c_str(), nullptr, &hints, &found) == 0) {
    address = copy_of(*found->ai_addr);
    freeaddrinfo(found);
  } else {
    throw DriverError(fmt::format("\"{}\" is not a numeric IPv4 or IPv6 address", text));
  }
  if (!is_unicast(address)) {
    throw DriverError(fmt::format(
        "{} is not the address of one interface; give the one that peers send to", text));
  }
  return address;
}

SocketAddress SocketAddress::copy_of(const sockaddr& address) {
  SocketAddress copy{};
  copy.any.sa_family = address.sa_family;
  std::memcpy(&copy, &address, copy.size());
  return copy;
}

IpEndpoint SocketAddress::endpoint() const {
  IpEndpoint endpoint{.port = ntohs(is_v6() ? v6.sin6_port : v4.sin_port)};
  if (is_v6()) {
    std::memcpy(endpoint.ip.data(), &v6.sin6_addr, sizeof v6.sin6_addr);
  } else {
    endpoint.ip[kMappedV4At - 2] = endpoint.ip[kMappedV4At - 1] = 0xFF;
    std::memcpy(&endpoint.ip[kMappedV4At], &v4.sin_addr, sizeof v4.sin_addr);
  }
  return endpoint;
}

DatagramAddress PortAddress::encode() const {
  const IpEndpoint endpoint = socket.endpoint();
  DatagramAddress bytes(kEncodedBytes);
  bytes[0] = kTag;
  bytes[kVersionAt] = ip_version(socket);
  store<std::uint16_t>(&bytes[kPortAt], endpoint.port);
  store<std::uint32_t>(&bytes[kMaxBytesAt], max_datagram_bytes);
  std::ranges::copy(endpoint.ip, &bytes[kIpAt]);
  return bytes;
}

PortAddress PortAddress::decode(ConstBytes bytes, const SocketAddress& local) {
  if (bytes.size() != kEncodedBytes || bytes[0] != kTag ||
      load<std::uint32_t>(&bytes[kMaxBytesAt]) < kMinDatagramBytes) {
    throw DriverError("the peer's address is not that of a UDP port");
  }
  if (bytes[kVersionAt] != ip_version(local)) {
    throw DriverError(fmt::format("the peer uses IPv{} and this port IPv{}; bind both to one kind",
                                  bytes[kVersionAt], ip_version(local)));
  }
  // A link-local peer is in the zone of the local address.
  PortAddress peer{local, load<std::uint32_t>(&bytes[kMaxBytesAt])};
  const in_port_t port = htons(load<std::uint16_t>(&bytes[kPortAt]));
  if (local.is_v6()) {
    peer.socket.v6.sin6_port = port;
    std::memcpy(&peer.socket.v6.sin6_addr, &bytes[kIpAt], sizeof(in6_addr));
  } else {
    peer.socket.v4.sin_port = port;
    std::memcpy(&peer.socket.v4.sin_addr, &bytes[kIpAt + kMappedV4At], sizeof(in_addr));
  }
  return peer;
}

}  // namespace hfisim::udp
