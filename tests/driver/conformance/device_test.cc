// What every DevicePort promises.
#include <algorithm>
#include <array>
#include <filesystem>

#include "tests/driver/conformance/device_rig.h"

namespace hfisim::test {
namespace {

constexpr int kPatienceMs = 10'000;

TEST_P(DeviceConformance, EveryArrivalEndsASleep) {
  const auto a = GetParam()({});
  const auto b = GetParam()({});
  introduce(*a, *b);
  for (std::size_t round = 0; round < 20; ++round) {
    fall_asleep(*b);
    send(*a, kB, payload_of(10, round));
    ASSERT_TRUE(is_readable(*b, kPatienceMs));
    EXPECT_EQ(receive(*b).bytes, payload_of(10, round));
    send(*b, kA, payload_of(10, round));
  }
}

TEST_P(DeviceConformance, RefusesToSleepWhileADatagramWaits) {
  const auto a = GetParam()({});
  const auto b = GetParam()({});
  introduce(*a, *b);
  for (int i = 0; i < 3; ++i) send(*a, kB, payload_of(10, 1));
  settle();
  for (int i = 0; i < 3; ++i) {
    EXPECT_FALSE(b->prepare_to_sleep());
    receive(*b);
  }
  EXPECT_TRUE(b->prepare_to_sleep());
}

TEST_P(DeviceConformance, SendsWhatIsQueuedBeforeItSleeps) {
  const auto a = GetParam()({});
  const auto b = GetParam()({});
  introduce(*a, *b);
  queue(*a, kB, payload_of(10, 1));
  fall_asleep(*a);
  EXPECT_EQ(receive(*b).bytes, payload_of(10, 1));
}

TEST_P(DeviceConformance, PeersUseTheSmallerOfTheirMtus) {
  const auto a = GetParam()(1000);
  const auto b = GetParam()(300);
  introduce(*a, *b);
  a->add_peer(1, a->address());
  EXPECT_EQ(a->max_datagram_bytes(1), 1000U);
  EXPECT_EQ(a->max_datagram_bytes(kB), 300U);
  EXPECT_EQ(b->max_datagram_bytes(kA), 300U);
  send(*a, kB, payload_of(300, 1));
  EXPECT_EQ(receive(*b).bytes, payload_of(300, 1));
}

TEST_P(DeviceConformance, RefusesAnMtuThatItCannotHave) {
  for (const std::uint32_t mtu : {0, 255, 100'000}) {
    EXPECT_NE(refusal([&] { GetParam()(mtu); }).find("allows 256 to "), std::string::npos) << mtu;
  }
}

TEST_P(DeviceConformance, DropsAndCountsADatagramThatIsTooLong) {
  const auto a = GetParam()(1000);
  const auto b = GetParam()(300);
  // This address claims a longer MTU than the port has.
  DatagramAddress boastful = b->address();
  constexpr std::array<std::uint8_t, 4> kMtuBytes{300 % 256, 300 / 256, 0, 0};
  const auto field = std::ranges::search(boastful, kMtuBytes);
  ASSERT_FALSE(field.empty());
  store<std::uint32_t>(field.data(), 1000);
  a->add_peer(kB, boastful);

  send(*a, kB, payload_of(301, 1));
  send(*a, kB, payload_of(300, 2));

  EXPECT_EQ(receive(*b).bytes, payload_of(300, 2));
  EXPECT_EQ(counter(*b, "PortRxErrors"), 1U);
}

TEST_P(DeviceConformance, CountsTrafficUnderTheSharedNames) {
  const auto a = GetParam()({});
  const auto b = GetParam()({});
  a->add_peer(kB, b->address());
  send(*a, kB, payload_of(10, 1));
  receive(*b);
  b->add_peer(kA, a->address());
  send(*a, kB, payload_of(200, 1));
  receive(*b);

  EXPECT_EQ(counter(*a, "PortTxDatagrams"), 2U);
  EXPECT_EQ(counter(*a, "PortTxBytes"), 210U);
  EXPECT_EQ(counter(*a, "PortTxBusy"), 0U);
  EXPECT_EQ(counter(*a, "PortTxErrors"), 0U);
  EXPECT_EQ(counter(*b, "PortRxDatagrams"), 2U);
  EXPECT_EQ(counter(*b, "PortRxBytes"), 210U);
  EXPECT_EQ(counter(*b, "PortRxStrangers"), 1U);
  EXPECT_EQ(counter(*b, "PortRxErrors"), 0U);
  for (const NamedValue& value : a->counters()) EXPECT_TRUE(value.name.starts_with("Port"));
}

TEST_P(DeviceConformance, ClosesWithWorkOutstandingAndLeavesNoDescriptor) {
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  GetParam()({});
  const auto before = descriptors();
  {
    const auto a = GetParam()({});
    const auto b = GetParam()({});
    introduce(*a, *b);
    fall_asleep(*b);
    send(*a, kB, payload_of(10, 1));
    queue(*a, kB, payload_of(10, 2));
  }
  EXPECT_EQ(descriptors(), before);
}

}  // namespace
}  // namespace hfisim::test
