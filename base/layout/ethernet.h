// The 42 bytes of Ethernet, IPv4 and UDP ahead of a usNIC datagram (docs/spec/usnic.md, Framing).
#pragma once

#include <compare>
#include <cstdint>

#include "hfisim/base/field.h"
#include "hfisim/base/packet.h"

namespace hfisim::ethernet {

using DestinationMacHigh = Be16<0>;
using DestinationMacLow = Be32<2>;
using SourceMacHigh = Be16<6>;
using SourceMacLow = Be32<8>;
using EtherType = Be16<12>;
using IpVersion = Be16<14, 12, 4>;
using IpHeaderDwords = Be16<14, 8, 4>;
using IpTotalLength = Be16<16>;
using IpFragment = Be16<20>;
using IpTtl = Be16<22, 8, 8>;
using IpProtocol = Be16<22, 0, 8>;
using IpChecksum = Be16<24>;
using IpSource = Be32<26>;
using IpDestination = Be32<30>;
using UdpSourcePort = Be16<34>;
using UdpDestinationPort = Be16<36>;
using UdpLength = Be16<38>;
using UdpChecksum = Be16<40>;

inline constexpr std::uint32_t kIpOffset = 14;
inline constexpr std::uint32_t kUdpOffset = 34;
inline constexpr std::uint32_t kHeaderBytes = 42;
inline constexpr std::uint32_t kMinFrameBytes = 60;
inline constexpr std::uint32_t kFcsBytes = 4;
inline constexpr std::uint32_t kIpv4 = 0x0800;
inline constexpr std::uint32_t kUdp = 17;

struct Address {
  std::uint64_t mac = 0;
  std::uint32_t ip = 0;
  std::uint16_t port = 0;
  friend auto operator<=>(const Address&, const Address&) = default;
};

/// A queue pair of a simulated NIC. Both count from 0.
struct Place {
  std::uint32_t nic = 0;
  std::uint32_t queue_pair = 0;
};

/// Chosen: NIC n has a locally administered MAC and a benchmarking (RFC 2544) IP address that both
/// end in n + 1.
[[nodiscard]] Address simulated_address(Place place);
/// The inverse, by MAC and port. Numbers that no NIC has come out too large.
[[nodiscard]] Place simulated_place(const Address& address);

/// Takes at least the six bytes of the MAC.
[[nodiscard]] std::uint64_t destination_mac(ConstBytes frame);

// These take a frame of at least kHeaderBytes.
[[nodiscard]] Address source(ConstBytes frame);
[[nodiscard]] Address destination(ConstBytes frame);
/// Leaves both checksums 0, as software does.
void write_header(Bytes frame, const Address& from, const Address& to, std::size_t payload_bytes);

// These take any bytes.
/// Whether it has kHeaderBytes, and is IPv4 with no options and no fragment of a larger packet.
[[nodiscard]] bool has_plain_ipv4_header(ConstBytes frame);
/// The payload that the UDP length claims, as far as it is there. Padding is left out.
[[nodiscard]] ConstBytes udp_payload(ConstBytes frame);
/// Leaves alone a frame that is not plain IPv4, and the payload of one that is not UDP.
void fill_checksums(Bytes frame);
[[nodiscard]] bool ip_checksum_is_right(ConstBytes frame);
/// False also if the frame is shorter than its UDP length claims.
[[nodiscard]] bool udp_checksum_is_right(ConstBytes frame);
[[nodiscard]] std::uint32_t compute_fcs(ConstBytes frame);
[[nodiscard]] bool fcs_is_right(const Packet& frame);

}  // namespace hfisim::ethernet
