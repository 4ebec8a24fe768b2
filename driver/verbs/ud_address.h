// Where a UD queue pair is: as peers exchange it, and as a received datagram shows it.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>

#include <infiniband/verbs.h>

#include "hfisim/driver/api/datagram_driver.h"

namespace hfisim::verbs {

/// Every receive buffer starts with room for a global route header, whether or not one arrives.
inline constexpr std::uint32_t kGrhBytes = 40;
inline constexpr std::uint32_t kMinMtuBytes = 256;

struct Gid {
  std::array<std::uint8_t, 16> bytes{};

  static Gid of(const ibv_gid& gid);
  [[nodiscard]] bool is_ipv4() const;
  [[nodiscard]] bool is_link_local() const;
  [[nodiscard]] bool shares_subnet_with(const Gid& other) const;
  [[nodiscard]] std::string text() const;
  friend auto operator<=>(const Gid&, const Gid&) = default;
};

/// Ports reach each other only if they are of one kind.
enum class Network : std::uint8_t { kInfiniBand, kRoceV1, kRoceV2Ipv4, kRoceV2Ipv6 };

/// A sender as a completion names it: by GID if a GRH came, or else by LID.
struct Source {
  std::uint32_t queue_pair = 0;
  std::uint16_t lid = 0;
  Gid gid;

  static Source of(const ibv_wc& completion, const std::uint8_t* grh, Network network);
  friend auto operator<=>(const Source&, const Source&) = default;
};

struct UdAddress {
  Network network = Network::kInfiniBand;
  std::uint16_t lid = 0;
  Gid gid;
  std::uint32_t queue_pair = 0;
  std::uint32_t q_key = 0;
  std::uint32_t mtu_bytes = 0;

  [[nodiscard]] DatagramAddress encode() const;
  /// Throws DriverError unless a port on that network can send there.
  static UdAddress decode(ConstBytes bytes, Network local);
};

}  // namespace hfisim::verbs
