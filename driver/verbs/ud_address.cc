#include "hfisim/driver/verbs/ud_address.h"

#include <algorithm>

#include <arpa/inet.h>
#include <fmt/core.h>

namespace hfisim::verbs {
namespace {

// The exchanged form. Integers are little endian.
constexpr std::uint8_t kTag = 'V';
constexpr std::size_t kNetworkAt = 1;
constexpr std::size_t kLidAt = 2;
constexpr std::size_t kQueuePairAt = 4;
constexpr std::size_t kQKeyAt = 8;
constexpr std::size_t kMtuAt = 12;
constexpr std::size_t kGidAt = 16;
constexpr std::size_t kEncodedBytes = 32;

constexpr std::array<std::uint8_t, 12> kIpv4Prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
constexpr std::size_t kSubnetPrefixBytes = 8;

constexpr std::size_t kGrhSourceAt = 8;
/// RoCE v2 puts an IPv4 header in the last 20 of the GRH's bytes, and leaves the rest undefined.
constexpr std::size_t kGrhIpv4SourceAt = 20 + 12;

constexpr std::array kNetworkNames{"InfiniBand", "RoCE v1", "RoCE v2 over IPv4",
                                   "RoCE v2 over IPv6"};

}  // namespace

Gid Gid::of(const ibv_gid& gid) { return {std::to_array(gid.raw)}; }

bool Gid::is_ipv4() const {
  return std::equal(kIpv4Prefix.begin(), kIpv4Prefix.end(), bytes.begin());
}

bool Gid::is_link_local() const {
  return is_ipv4() ? bytes[12] == 169 && bytes[13] == 254
                   : bytes[0] == 0xFE && (bytes[1] & 0xC0) == 0x80;
}

bool Gid::shares_subnet_with(const Gid& other) const {
  return std::equal(bytes.begin(), bytes.begin() + kSubnetPrefixBytes, other.bytes.begin());
}

std::string Gid::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

Source Source::of(const ibv_wc& completion, const std::uint8_t* grh, Network network) {
  Source source{.queue_pair = completion.src_qp};
  auto& gid = source.gid.bytes;
  if ((completion.wc_flags & IBV_WC_GRH) == 0) {
    source.lid = completion.slid;
  } else if (network == Network::kRoceV2Ipv4) {
    std::copy_n(grh + kGrhIpv4SourceAt, 4, std::ranges::copy(kIpv4Prefix, gid.begin()).out);
  } else {
    std::copy_n(grh + kGrhSourceAt, gid.size(), gid.begin());
  }
  return source;
}

DatagramAddress UdAddress::encode() const {
  DatagramAddress bytes(kEncodedBytes);
  bytes[0] = kTag;
  bytes[kNetworkAt] = static_cast<std::uint8_t>(network);
  store<std::uint16_t>(&bytes[kLidAt], lid);
  store<std::uint32_t>(&bytes[kQueuePairAt], queue_pair);
  store<std::uint32_t>(&bytes[kQKeyAt], q_key);
  store<std::uint32_t>(&bytes[kMtuAt], mtu_bytes);
  std::ranges::copy(gid.bytes, &bytes[kGidAt]);
  return bytes;
}

UdAddress UdAddress::decode(ConstBytes bytes, Network local) {
  if (bytes.size() != kEncodedBytes || bytes[0] != kTag ||
      bytes[kNetworkAt] >= kNetworkNames.size() ||
      load<std::uint32_t>(&bytes[kMtuAt]) < kMinMtuBytes) {
    throw DriverError("the peer's address is not that of a verbs port");
  }
  UdAddress address{.network = static_cast<Network>(bytes[kNetworkAt]),
                    .lid = load<std::uint16_t>(&bytes[kLidAt]),
                    .queue_pair = load<std::uint32_t>(&bytes[kQueuePairAt]),
                    .q_key = load<std::uint32_t>(&bytes[kQKeyAt]),
                    .mtu_bytes = load<std::uint32_t>(&bytes[kMtuAt])};
  std::ranges::copy(bytes.subspan(kGidAt), address.gid.bytes.begin());
  if (address.network != local) {
    throw DriverError(fmt::format(
        "the peer is on {} and this port on {}; choose devices and GIDs of one kind",
        kNetworkNames[bytes[kNetworkAt]], kNetworkNames[static_cast<std::size_t>(local)]));
  }
  return address;
}

}  // namespace hfisim::verbs
