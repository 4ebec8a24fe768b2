#include "hfisim/driver/udp/udp_port.h"

#include <gmock/gmock.h>

#include "tests/driver/conformance/device_rig.h"

namespace hfisim::test {
namespace {

using testing::HasSubstr;

std::unique_ptr<DevicePort> open_udp(std::optional<std::uint32_t> mtu_bytes) {
  return open_udp_port({.mtu_bytes = mtu_bytes});
}

INSTANTIATE_TEST_SUITE_P(Udp, DatagramConformance, testing::Values(make_device_rig<open_udp>));
INSTANTIATE_TEST_SUITE_P(Udp, DeviceConformance, testing::Values(open_udp));

using UdpPort = DeviceTest;

TEST_F(UdpPort, TakesOnlyOneNumericAddress) {
  const auto opening = [](const char* address) {
    return refusal([&] { (void)open_udp_port({.bind_address = address}); });
  };
  for (const char* text : {"", "localhost", "7", "127.1", "127.0.0.1:80", "[::1]"}) {
    EXPECT_THAT(opening(text), HasSubstr("is not a numeric IPv4 or IPv6 address")) << text;
  }
  for (const char* text : {"0.0.0.0", "::", "224.0.0.1", "ff02::1", "255.255.255.255"}) {
    EXPECT_THAT(opening(text), HasSubstr("is not the address of one interface")) << text;
  }
}

TEST_F(UdpPort, JoinsAnyTwoLoopbackAddresses) {
  const auto a = open_udp_port({});
  const auto b = open_udp_port({.bind_address = "127.0.0.2"});
  introduce(*a, *b);
  send(*b, kA, payload_of(10, 1));
  EXPECT_EQ(receive(*a), (Received{kB, payload_of(10, 1)}));
}

TEST_F(UdpPort, CountsWhatTheKernelHadNoRoomFor) {
  const auto a = open_udp_port({});
  const auto b = open_udp_port({});
  introduce(*a, *b);
  const Payload bytes = payload_of(a->max_datagram_bytes(kB), 1);
  const std::size_t flood = 4 * b->receive_capacity();
  for (std::size_t i = 0; i < flood; ++i) send(*a, kB, bytes);

  wait_until("each datagram received or counted", [&] {
    (void)b->poll();
    return counter(*b, "PortRxDatagrams") + counter(*b, "PortRxOverflows") == flood;
  });
  EXPECT_GT(counter(*b, "PortRxOverflows"), 0U);
}

}  // namespace
}  // namespace hfisim::test
