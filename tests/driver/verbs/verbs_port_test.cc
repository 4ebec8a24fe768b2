// The verbs driver on the Soft-RoCE device of scripts/softroce's guest.
#include "hfisim/driver/verbs/verbs_port.h"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/driver/conformance/guest.h"

namespace hfisim::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

std::unique_ptr<DevicePort> open_verbs(std::optional<std::uint32_t> mtu_bytes) {
  return open_verbs_port({.mtu_bytes = mtu_bytes});
}

INSTANTIATE_TEST_SUITE_P(Verbs, DatagramConformance, testing::Values(make_device_rig<open_verbs>));
INSTANTIATE_TEST_SUITE_P(Verbs, DeviceConformance, testing::Values(open_verbs));

class VerbsPort : public GuestTest {
 protected:
  void TearDown() override {
    GuestTest::TearDown();
    if (std::getenv("HFISIM_IN_SOFTROCE") != nullptr) await("(::ffff:127.0.0.1), MTU 4096");
  }

  /// What `hfisim doctor` would say.
  static std::string diagnosis(const VerbsOptions& options = {}) {
    try {
      return describe_verbs_port(options);
    } catch (const DriverError& error) {
      return error.what();
    }
  }

  /// The kernel updates ports and GIDs in the background.
  void await(const char* words, const VerbsOptions& options = {}) {
    for (int tries = 0; tries < 200 && diagnosis(options).find(words) == std::string::npos;
         ++tries) {
      settle();
    }
    ASSERT_THAT(diagnosis(options), HasSubstr(words));
  }

  void expect_to_work_again(DevicePort& a, DevicePort& b) {
    fall_asleep(a);
    while (b.poll()) continue;
    fall_asleep(b);
    // A whole capacity at once shows that no receive buffer went missing.
    for (std::size_t i = 0; i < b.receive_capacity(); ++i) send(a, kB, payload_of(100, i));
    for (std::size_t i = 0; i < b.receive_capacity(); ++i) {
      ASSERT_EQ(receive(b), (Received{kA, payload_of(100, i)}));
    }
    send(b, kA, payload_of(100, 1));
    EXPECT_EQ(receive(a), (Received{kB, payload_of(100, 1)}));
  }
};

TEST_F(VerbsPort, ChoosesTheIpv4GidByDefault) {
  const std::string line = "rxe0 port 1, RoCE v2, GID 1 (::ffff:127.0.0.1), MTU 4096";
  EXPECT_EQ(diagnosis(), line);
  EXPECT_EQ(diagnosis({.device = "rxe0", .port = 1, .gid_index = 1, .mtu_bytes = 4096}), line);
}

TEST_F(VerbsPort, SaysWhatThereIsInsteadOfAWrongDevicePortOrGid) {
  EXPECT_EQ(diagnosis({.device = "mlx5_0"}),
            "no RDMA device is named \"mlx5_0\"; this machine has: rxe0");
  EXPECT_EQ(diagnosis({.port = 0}), "rxe0 has no port 0; its ports are: 1");
  EXPECT_EQ(diagnosis({.port = 257}), "rxe0 has no port 257; its ports are: 1");
  EXPECT_THAT(diagnosis({.gid_index = 257}),
              AllOf(HasSubstr("no usable GID 257"), HasSubstr("1 (RoCE v2, ::ffff:127.0.0.1)")));
  EXPECT_THAT(diagnosis({.gid_index = 0}),
              ContainsRegex("no usable GID 0: ibv_create_ah failed: .* \\(errno [0-9]+\\)"));
}

TEST_F(VerbsPort, IdentifiesPeersOverIpv6AndRefusesToMixTheKinds) {
  await("GID 2 (::1)", {.gid_index = 2});
  const auto a = open_verbs_port({.gid_index = 2});
  const auto b = open_verbs_port({.gid_index = 2});
  introduce(*a, *b);
  send(*a, kB, payload_of(100, 1));
  EXPECT_EQ(receive(*b), (Received{kA, payload_of(100, 1)}));

  EXPECT_THAT(refusal([&] { open_verbs({})->add_peer(kA, a->address()); }),
              HasSubstr("the peer is on RoCE v2 over IPv6 and this port on RoCE v2 over IPv4"));
}

TEST_F(VerbsPort, SaysHowMuchLockedMemoryItNeeds) {
  rlimit original{};
  ASSERT_EQ(getrlimit(RLIMIT_MEMLOCK, &original), 0);
  const auto diagnosis_with = [&](rlim_t limit_kib) {
    const rlimit low{limit_kib * kKiB, original.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_MEMLOCK, &low), 0);
    // The limit does not bind root.
    EXPECT_EQ(seteuid(65534), 0);
    std::string line = diagnosis();
    EXPECT_EQ(seteuid(0), 0);
    EXPECT_EQ(setrlimit(RLIMIT_MEMLOCK, &original), 0);
    return line;
  };

  EXPECT_THAT(diagnosis_with(64),
              AllOf(HasSubstr("ibv_reg_mr failed"), HasSubstr("needs 909 KiB"),
                    HasSubstr("is 64 KiB"), HasSubstr("ulimit -l"), HasSubstr("limits.conf")));
  EXPECT_THAT(diagnosis_with(0), HasSubstr("needs 909 KiB"));
  EXPECT_THAT(diagnosis_with(909), HasSubstr("MTU 4096"));
}

TEST_F(VerbsPort, TakesThePortsMtuAndRecoversFromADatagramBeyondIt) {
  change("ip link set lo mtu 1500", "ip link set lo mtu 65536");
  await("MTU 1024");
  EXPECT_THAT(diagnosis({.mtu_bytes = 2048}), HasSubstr("rxe0 port 1 allows 256 to 1024"));
  const auto b = open_verbs({});
  undo();
  await("MTU 4096");
  const auto a = open_verbs({});
  introduce(*a, *b);
  EXPECT_EQ(a->max_datagram_bytes(kB), 1024U);

  DatagramAddress boastful = b->address();
  constexpr std::size_t kMtuAt = 12;
  store<std::uint32_t>(&boastful[kMtuAt], 4096);
  a->add_peer(kB, boastful);
  send(*a, kB, payload_of(4096, 1));
  wait_until("the error", [&] { return !b->poll() && counter(*b, "PortRxErrors") == 1; });

  expect_to_work_again(*a, *b);
  EXPECT_EQ(counter(*b, "PortRestarts"), 1U);
}

TEST_F(VerbsPort, WorksAgainAfterItsPortWasDown) {
  const auto a = open_verbs({});
  const auto b = open_verbs({});
  introduce(*a, *b);
  fall_asleep(*b);

  change("ip link set lo down", "ip link set lo up");
  EXPECT_TRUE(is_readable(*b, 10'000));
  await("rxe0 port 1 is down");
  for (std::size_t i = 0; i < 200; ++i) send(*a, kB, payload_of(100, i));
  fall_asleep(*a);
  EXPECT_FALSE(b->poll());
  EXPECT_GT(counter(*a, "PortTxErrors"), 0U);
  EXPECT_EQ(counter(*a, "PortLinkDowns"), 1U);

  undo();
  await("(::ffff:127.0.0.1), MTU 4096");
  expect_to_work_again(*a, *b);
  EXPECT_GE(counter(*b, "PortEvents"), 2U);
}

TEST_F(VerbsPort, SaysHowToGetAGid) {
  change("ip address flush dev lo", "ip address add 127.0.0.1/8 dev lo; ip address add ::1 dev lo");
  await("has no usable GID");
  EXPECT_THAT(diagnosis(), HasSubstr("ip address add"));
}

TEST_F(VerbsPort, SaysHowToGetADevice) {
  change("rdma link delete rxe0", "rdma link add rxe0 type rxe netdev lo");
  EXPECT_THAT(diagnosis(), AllOf(HasSubstr("no RDMA device"), HasSubstr("rdma link add"),
                                 HasSubstr("scripts/softroce")));
}

}  // namespace
}  // namespace hfisim::test
