// Congestion, faults, and the life of a cluster.
#include <memory>
#include <set>

#include <gmock/gmock.h>
#include <malloc.h>

#include "hfisim/base/errors.h"
#include "hfisim/driver/kernel/zero_pages.h"
#include "tests/driver/sim/cluster_fixture.h"

namespace hfisim::test {
namespace {

using ::testing::AnyOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;

class Fabric : public ClusterTest {
 protected:
  Fabric() { nic.mtu_bytes = 4096; }

  void stream(std::uint32_t node, std::uint32_t lid) {
    load(node,
         [this, lid](Process& self) { self.await(self.submit(self.header_to(lid, 0), data)); });
  }

  static constexpr std::uint64_t kPackets = 256;
  std::vector<std::uint8_t> data = std::vector<std::uint8_t>(kMiB, 7);
};

TEST_F(Fabric, ALoneStreamIsNotMarkedEvenAtAThresholdOfZero) {
  sim.fabric.mark_threshold_bytes = 0;
  build();
  stream(0, 2);
  cluster->run();
  EXPECT_EQ(counter(1, "RxPkt"), kPackets);
  EXPECT_EQ(counter(1, "SwFecnMarked"), 0);
}

TEST_F(Fabric, AnIncastIsMarkedAndSharesTheLinkWithoutLoss) {
  build(4);
  for (std::uint32_t node = 1; node < 4; ++node) stream(node, 1);
  cluster->run();

  EXPECT_EQ(counter(0, "RxPkt"), 3 * kPackets);
  EXPECT_GT(counter(0, "SwFecnMarked"), 2 * kPackets);
  EXPECT_EQ(counter(0, "DcRcvFcn"), counter(0, "SwFecnMarked"));
  EXPECT_EQ(counter(0, "RxICrcErr") + counter(0, "KHdrHCRCErr"), 0);
  std::set<std::uint32_t> last_senders;
  for (const Seen& packet : std::span{seen}.last(6))
    last_senders.insert(packet.header.get<lrh::Slid>());
  EXPECT_EQ(last_senders.size(), 3);
  EXPECT_GT(counter(1, "TxWait"), kPackets * 268);
}

TEST_F(Fabric, AStalledReceiverBacksUpToTheSenderAndSparesOtherPorts) {
  build(3);
  cluster->set_stalled(1, StallUnit::kReceive, true);
  cluster->set_stalled(1, StallUnit::kReceive, true);
  stream(0, 2);
  stream(1, 3);
  cluster->run();
  // A packet is 65 credits. The NIC's 2176 hold 33, and the switch port's 2048 hold 31.
  EXPECT_EQ(counter(0, "TxPkt"), 33 + 31);
  EXPECT_EQ(counter(2, "RxPkt"), kPackets);

  cluster->set_stalled(1, StallUnit::kReceive, false);
  cluster->run();
  EXPECT_EQ(counter(1, "RxPkt"), 0);
  cluster->set_stalled(1, StallUnit::kReceive, false);
  cluster->run();
  EXPECT_EQ(counter(1, "RxPkt"), kPackets);
  EXPECT_EQ(pool.in_use(), 0);
}

TEST_F(Fabric, DroppedHeldAndUnroutablePacketsFreeTheirBufferAtOnce) {
  sim.fabric.buffer_bytes = 16 * kKiB;
  build();
  std::vector<PacketPtr> held;
  tap = [&](PacketPtr packet) {
    if (seen.size() % 2 == 0) return packet;
    if (seen.size() % 4 == 1) held.push_back(std::move(packet));
    return PacketPtr{};
  };
  stream(0, 9);
  cluster->run();
  EXPECT_EQ(counter(0, "TxFlowStall"), 0);
  EXPECT_EQ(counter(0, "SwUnroutable"), kPackets / 2);
  EXPECT_EQ(std::ranges::count(events.names, "unroutable"), kPackets / 2);

  for (PacketPtr& packet : held) cluster->insert(std::move(packet), 1);
  cluster->run();
  EXPECT_EQ(counter(1, "RxPkt"), kPackets / 4);
}

TEST_F(Fabric, ACopyInsertedByTheTapFollowsItsOriginal) {
  build();
  tap = [&](PacketPtr packet) {
    PacketPtr copy = pool.clone(*packet);
    copy->bytes()[40] = 1;
    cluster->insert(std::move(copy));
    return packet;
  };
  load(0, [](Process& self) { self.send_pio(self.header_to(2, 0)); });
  load(1, [](Process& self) {
    EXPECT_EQ(self.receive().header.bytes[40], 0);
    EXPECT_EQ(self.receive().header.bytes[40], 1);
  });
  cluster->run();
  EXPECT_EQ(finished, 2);
  EXPECT_EQ(seen.size(), 1);
}

TEST_F(Fabric, AStalledSendUnitHoldsOnlyItsOwnPackets) {
  for (const StallUnit unit : {StallUnit::kPio, StallUnit::kSdma}) {
    build();
    cluster->set_stalled(0, unit, true);
    load(0, [&](Process& self) {
      self.send_pio(self.header_to(2, 0));
      self.await(self.submit(self.header_to(2, 0), data));
    });
    cluster->run();
    EXPECT_EQ(seen.size(), unit == StallUnit::kPio ? kPackets : 1);
    cluster->set_stalled(0, unit, false);
    cluster->run();
    EXPECT_EQ(seen.size(), kPackets + 1);
    EXPECT_EQ(finished, 1);
  }
}

TEST_F(Fabric, AStalledHostMissesItsDeadlineWhileItsNicGoesOn) {
  build();
  stream(0, 2);
  load(1, [](Process& self) {
    self.host.sleep_until(Instant{1us});
    EXPECT_EQ(self.host.now(), Instant{1ms});
  });
  run_until(500ns);
  cluster->set_stalled(1, StallUnit::kHost, true);
  run_until(1ms);
  EXPECT_EQ(counter(1, "RxPkt"), kPackets);
  cluster->set_stalled(1, StallUnit::kHost, false);
  cluster->run();
  EXPECT_EQ(finished, 2);
}

TEST_F(Fabric, AnOutageLosesWhatIsOnTheCableAndHoldsWhatIsUnsent) {
  build();
  stream(0, 2);
  // The eleventh packet sets out at 1571 + 2680, and is 126 clocks from the switch's output.
  run_until(CoreClocks{1571 + 2680 + 10});
  cluster->set_link_down(0, true);
  cluster->run();
  EXPECT_EQ(counter(0, "TxPkt"), 11);
  EXPECT_EQ(counter(1, "RxPkt"), 10);
  EXPECT_THAT(events.names, ElementsAre("lost_outgoing"));

  cluster->set_link_down(0, false);
  cluster->run();
  EXPECT_EQ(counter(1, "RxPkt"), kPackets - 1);
  EXPECT_EQ(counter(0, "SwLinkDownLoss"), 1);
}

TEST_F(Fabric, PacketsForADownLinkAreLostAndItsCreditsSurvive) {
  build(3);
  stream(0, 2);
  stream(2, 2);
  run_until(30us);
  cluster->set_link_down(1, true);
  run_until(60us);
  cluster->set_link_down(1, false);
  cluster->run();
  EXPECT_EQ(finished, 2);
  EXPECT_GT(counter(1, "SwLinkDownLoss"), 100);
  EXPECT_EQ(counter(1, "SwLinkDownLoss") + counter(1, "RxPkt"), 2 * kPackets);
  EXPECT_EQ(pool.in_use(), 0);
}

TEST_F(Fabric, ASenderThatWasTurnedAwayIsWokenWhenItsLinkReturns) {
  build();
  cluster->set_link_down(0, true);
  stream(0, 2);
  cluster->run();
  EXPECT_TRUE(cluster->held(0).empty());
  cluster->set_link_down(0, false);
  cluster->run();
  EXPECT_EQ(finished, 1);
}

TEST_F(Fabric, TheKernelCountsAndDrainsEverythingSentToContextZero) {
  build();
  constexpr std::uint64_t kEach = 100;
  for (std::uint64_t round = 0; round < kEach; ++round) {
    cluster->insert(wire_packet([](Header& header) { header.set<bth::Opcode>(4); }));
    cluster->insert(wire_packet([](Header& header) { header.set<kdeth::KVer>(2); }));
    cluster->insert(wire_packet([](Header& header) { header.set<bth::QpPrefix>(0); }));
    cluster->insert(wire_packet([](Header& header) { header.set<kdeth::JobKey>(1); }));
    cluster->insert(
        wire_packet([](Header& header) { header.set<bth::Context>(0).set_payload_bytes(9000); }));
    PacketPtr damaged = wire_packet();
    damaged->bytes()[26] ^= 1;
    cluster->insert(std::move(damaged));
    PacketPtr stub = wire_packet();
    stub->resize(24);
    cluster->insert(std::move(stub));
  }
  cluster->run();
  for (const char* name :
       {"OpCodeErr", "KHdrKVerErr", "NonKdethPkt", "KHdrHCRCErr", "KHdrMinLenErr"}) {
    EXPECT_EQ(counter(1, name), kEach) << name;
  }
  EXPECT_EQ(counter(1, "ContextErr"), 2 * kEach);
  EXPECT_EQ(counter(1, "RcvHdrOvr"), 0);
}

TEST_F(Fabric, PacketsOfAnyLengthAndContentAllDrain) {
  sim.fabric.mark_threshold_bytes = 0;
  build();
  RandomStream random(1, "garbage");
  constexpr std::uint64_t kCount = 2000;
  for (std::uint64_t round = 0; round < kCount; ++round) {
    PacketPtr packet = wire_packet();
    for (int flip = 0; flip < 3; ++flip) {
      packet->bytes()[random.below(kHeaderBytes)] = static_cast<std::uint8_t>(random.next());
    }
    packet->resize(round < 100 ? round : 16 * kKiB >> random.below(9));
    insert_hcrc(packet->bytes());
    cluster->insert(pool.clone(*packet));
    cluster->insert(std::move(packet), 1);
  }
  cluster->run();
  EXPECT_EQ(counter(0, "RxPkt") + counter(1, "RxPkt") + counter(0, "SwUnroutable"), 2 * kCount);
  EXPECT_EQ(pool.in_use(), 0);
}

using Lifetime = Fabric;

TEST_F(Lifetime, ItStartsSilentlyAtTimeZeroWithZeroCounters) {
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  build();
  cluster->run();
  cluster->run();
  EXPECT_EQ(cluster->now(), Instant{});
  EXPECT_EQ(cluster->nic_counters(1), SimCluster::zero_nic_counters(nic));
  cluster.reset();
  EXPECT_EQ(::testing::internal::GetCapturedStdout() + ::testing::internal::GetCapturedStderr(),
            "");
}

TEST_F(Lifetime, ASecondClusterIsRefusedWhileTheFirstLives) {
  build();
  EXPECT_THROW(SimCluster(2, nic, sim, {.packets = &pool}), std::logic_error);
  stream(0, 2);
  cluster->run();
  EXPECT_EQ(finished, 1);
}

TEST_F(Lifetime, AWakeUpBeforeTheSleepIsNotLostAndCountsOnce) {
  build();
  load(0, [](Process& self) {
    self.host.wake();
    self.host.sleep_until(Instant{1ms});
    EXPECT_EQ(self.host.now(), Instant{});
    self.host.sleep_until(Instant{1ms});
    EXPECT_EQ(self.host.now(), Instant{1ms});
  });
  cluster->run();
  EXPECT_EQ(finished, 1);
}

TEST_F(Lifetime, AnExceptionComesOutAsItWasThrown) {
  struct Mine {};
  build();
  load(0, [](Process&) { throw Mine{}; });
  EXPECT_THROW(cluster->run(), Mine);

  build();
  tap = [](PacketPtr) -> PacketPtr { throw CheckFailure("wire", "objection"); };
  stream(0, 2);
  EXPECT_THROW(cluster->run(), CheckFailure);
  cluster->run();
  EXPECT_EQ(seen.size(), 1);
}

TEST_F(Lifetime, AbandonedProgramsUnwindFromEveryWait) {
  const ZeroPages pages(kPageBytes);
  int unwound = 0;
  const std::vector<std::function<void(Process&)>> waits{
      [](Process& self) { self.host.sleep_until(std::nullopt); },
      [](Process& self) { self.host.sleep_until(self.host.now() + 1s); },
      [](Process& self) { static_cast<void>(self.driver.read_tidflow(0)); },
      [](Process& self) { self.driver.spend(Work::kPoll), self.host.port().before_poll(); },
  };
  build(5);
  for (std::uint32_t node = 0; node < waits.size(); ++node) {
    load(node, [&, node](Process& self) {
      std::array<std::uint32_t, 1> tid{};
      ASSERT_EQ(self.driver.register_pages(pages.bytes(), tid).tids, 1);
      const std::shared_ptr<void> on_exit(nullptr, [&](void*) {
        self.driver.free_tids(tid);
        ++unwound;
      });
      while (true) waits[node](self);
    });
  }
  run_until(10us);
  load(4, [](Process&) { FAIL() << "a program that never ran does not start at teardown"; });
  cluster.reset();
  EXPECT_EQ(unwound, 4);
  EXPECT_EQ(pool.in_use(), 0);
}

TEST_F(Lifetime, ClustersInTurnRepeatExactlyAndLeakNothing) {
  data.resize(16 * kKiB);
  std::array<std::vector<Instant>, 3> first_times;
  const auto one_run = [&](int round) {
    const int ending = round % 3;
    build(3);
    tap = [&](PacketPtr packet) {
      if (ending == 1 && seen.size() == 5) cluster->pause();
      if (ending == 2 && seen.size() == 5) throw std::runtime_error("planted");
      return packet;
    };
    stream(0, 2);
    stream(2, 2);
    load(1, [](Process& self) { self.host.sleep_until(Instant{1s}); });
    try {
      cluster->run();
    } catch (const std::runtime_error&) {
      EXPECT_EQ(ending, 2);
    }
    cluster.reset();
    std::vector<Instant> times(seen.size());
    std::ranges::transform(seen, times.begin(), &Seen::at);
    if (round == ending) first_times.at(ending) = times;
    EXPECT_EQ(times, first_times.at(ending));
    EXPECT_EQ(pool.in_use(), 0);
  };
  const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };

  for (int round = 0; round < 90; ++round) one_run(round);
  const std::size_t before = heap_bytes();
  for (int round = 0; round < 600; ++round) one_run(round);
  // One forgotten allocation a run would be 19 KiB.
  EXPECT_LT(heap_bytes(), before + 8 * kKiB);
}

TEST(SimSettings, EveryTimingKeySaysWhereItsValueComesFromAndAcceptsItsDefault) {
  SimConfig config;
  Settings keys;
  declare_timing(keys, config);
  for (const Setting& key : keys.all()) {
    EXPECT_THAT(std::string(key.meaning),
                AnyOf(EndsWith(" Sourced."), EndsWith(" Assumed."), EndsWith(" Fitted."),
                      EndsWith(" Fitted for hfi; assumed for usnic."),
                      EndsWith(" Assumed: as in hfisim's RTL.")));
  }
  declare_switch(keys, config);
  for (const Setting& key : keys.all()) {
    const auto value = std::get<std::uint64_t>(key.initial.at(0));
    EXPECT_TRUE(key.min <= value && value <= key.max) << key.name;
  }
}

}  // namespace
}  // namespace hfisim::test
