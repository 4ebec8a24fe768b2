// What a host and a test bench see of the software HFI.
#include <gmock/gmock.h>

#include "hfisim/base/layout/rhf.h"
#include "hfisim/base/layout/tid.h"
#include "hfisim/base/layout/tidflow.h"
#include "hfisim/driver/kernel/zero_pages.h"
#include "tests/driver/soft/soft_fixture.h"

namespace hfisim::test {
namespace {

using ::testing::ElementsAre;
using SoftHfiTest = SoftTest;

TEST_F(SoftHfiTest, PioPayloadsOfEverySizeCrossTheEndOfTheRing) {
  config.pio_credits = 17;
  build();
  ByteVector expected;
  for (std::size_t size = 0; size <= nodes[0].driver.max_pio_payload_bytes(); ++size) {
    const ByteVector payload = pattern(size, size);
    ASSERT_TRUE(nodes[0].driver.send_pio(nodes[0].header_to(1, size), payload));
    EXPECT_FALSE(nodes[0].hfi.idle());
    expected.insert(expected.end(), payload.begin(), payload.end());
    expected.resize(round_up(expected.size(), kDwordBytes));
    settle();
  }
  EXPECT_EQ(nodes[1].bytes_from(0), expected);
}

TEST_F(SoftHfiTest, ExpectedPacketsLandInPlaceWithTheirHeadersSuppressed) {
  build();
  const ByteVector data = pattern(64 * kKiB);
  const ZeroPages target(data.size());
  std::array<std::uint32_t, 1> tids{};
  ASSERT_EQ(nodes[1].driver.register_pages(target.bytes(), tids).length_bytes, data.size());
  nodes[1].driver.write_tidflow(3, tidflow::FlowValid::kMask | tidflow::HdrSuppEnabled::kMask);
  const Header header = nodes[0]
                            .header_to(1, 0)
                            .set<bth::Flow>(3)
                            .set<kdeth::Sh>(1)
                            .set<kdeth::Tid>(tidinfo::Tid::get(tids[0]))
                            .set<kdeth::TidCtrl>(tidinfo::TidCtrl::get(tids[0]));
  ASSERT_TRUE(nodes[0].submit(header, data, tids));
  EXPECT_THAT(nodes[0].hfi.held(0), ElementsAre("1 SDMA request"));
  settle();

  EXPECT_TRUE(std::ranges::equal(target.bytes(), data));
  EXPECT_EQ(nodes[1].received.size(), 1);
  EXPECT_EQ(nodes[1].counter("RxHdrSuppressed"), 6);
  EXPECT_EQ(tidflow::SeqNum::get(nodes[1].driver.read_tidflow(3)), 7);
  EXPECT_THAT(nodes[1].hfi.held(0), ElementsAre("1 TID entry"));
  nodes[1].driver.free_tids(tids);
  EXPECT_THAT(nodes[1].hfi.held(0), ElementsAre());
}

TEST_F(SoftHfiTest, TheTapSeesEachWholePacketOnceWithItsSource) {
  config.nodes_per_nic = 2;
  build();
  std::vector<std::array<std::size_t, 3>> seen;
  tap = [&](PacketPtr& packet) {
    seen.push_back({packet->sideband.source_nic, packet->sideband.source_context, packet->size()});
  };
  const ByteVector data = pattern(8000);
  HfiDriver second(nodes[1].hfi.port(1));
  ASSERT_TRUE(second.send_pio(nodes[1].header_to(0, data.size()), data));
  settle();
  nodes[0].stream_to(1, data);
  nodes[0].hfi.insert(wire_packet());
  settle();
  EXPECT_THAT(seen, ElementsAre(ElementsAre(1, 2, 8056), ElementsAre(0, 1, 8056)));
}

TEST_F(SoftHfiTest, DamageAtTheTapSurvivesTheTrip) {
  const std::vector<std::pair<std::uint64_t, std::function<void(Packet&)>>> cases{
      {rhf::IcrcErr::kMask,
       [](Packet& packet) {
         seal(packet);
         packet.bytes().back() ^= 1;
       }},
      {rhf::DcErr::kMask, [](Packet& packet) { packet.sideband.ended_bad = true; }},
      {rhf::DcUncErr::kMask, [](Packet& packet) { packet.sideband.link_uncorrectable = true; }},
      {rhf::EccErr::kMask, [](Packet& packet) { packet.sideband.ecc_error = true; }},
      {rhf::DcInfo::kMask, [](Packet& packet) { packet.sideband.sc4 = true; }}};
  std::uint64_t all_flags = 0;
  for (const auto& one : cases) all_flags |= one.first;
  build();
  for (const std::size_t size : {64, 4096}) {
    const ByteVector data = pattern(size);
    for (const auto& one : cases) {
      tap = [&](PacketPtr& packet) { one.second(*packet); };
      nodes[0].stream_to(1, data);
      settle();
      EXPECT_EQ(nodes[1].received.back().rhf & all_flags, one.first);
    }
  }
}

TEST_F(SoftHfiTest, ItsOwnLidLoopsBackAndAnUnknownOneIsCounted) {
  build();
  const ByteVector data = pattern(kMiB);
  nodes[0].stream_to(0, data);
  ASSERT_TRUE(nodes[0].driver.send_pio(nodes[0].header_to(7, 0), {}));
  nodes[0].hfi.insert(pool.make(3));
  nodes[0].hfi.insert(wire_packet(), 7);
  settle();
  EXPECT_EQ(nodes[0].bytes_from(0), data);
  EXPECT_EQ(nodes[0].counter("SwUnroutable"), 3);
  EXPECT_EQ(total("SoftTxDatagrams"), 0);
}

TEST_F(SoftHfiTest, ARefusedPacketHaltsTheContextUntilItIsReset) {
  build();
  ASSERT_TRUE(nodes[0].driver.send_pio(nodes[0].header_to(1, 0).set<kdeth::JobKey>(1), {}));
  settle();
  ASSERT_TRUE(nodes[0].driver.send_pio(nodes[0].header_to(1, 0), {}));
  settle();
  EXPECT_EQ(nodes[0].counter("TxCtxtHalt"), 1);
  EXPECT_EQ(nodes[1].received.size(), 1);
}

TEST_F(SoftHfiTest, AnInjectedHaltLosesTheRingAndWakesTheHostToResetIt) {
  build();
  const auto send = [&](std::uint32_t psn) {
    return nodes[0].driver.send_pio(nodes[0].header_to(1, 0).set<bth::Psn>(psn), {});
  };
  ASSERT_TRUE(send(1) && send(2));
  nodes[0].hfi.halt_send_context(0);
  nodes[0].hfi.halt_send_context(0);
  settle();
  EXPECT_EQ(nodes[0].counter("TxCtxtHalt"), 1);
  EXPECT_EQ(nodes[0].counter("TxCtxtReset"), 1);
  EXPECT_EQ(nodes[0].counter("TxHaltLoss"), 2);
  ASSERT_TRUE(send(3));
  settle();
  ASSERT_EQ(nodes[1].received.size(), 1);
  EXPECT_EQ(nodes[1].received[0].header.get<bth::Psn>(), 3);
}

TEST_F(SoftHfiTest, StaticRateControlPacesPioAndSdma) {
  config.mtu_bytes = 256;
  const ByteVector data = pattern(3 * 256);
  std::vector<Instant> times;
  tap = [&](PacketPtr&) { times.push_back(now); };
  for (const bool by_sdma : {false, true}) {
    build();
    times.clear();
    const Header header = nodes[0].header_to(1, 256);
    ASSERT_TRUE(!by_sdma || nodes[0].driver.send_sdma({header, data, 3, 256, {}, 60'000}));
    for (int packet = 0; packet < 3 && !by_sdma; ++packet) {
      ASSERT_TRUE(nodes[0].driver.send_pio(header, ConstBytes{data}.first(256), 60'000));
    }
    settle();
    ASSERT_EQ(times.size(), 3);
    EXPECT_GE(times[1] - times[0], CoreClocks{60'000});
    EXPECT_GE(times[2] - times[1], CoreClocks{60'000});
    EXPECT_LE(times[2] - times[0], CoreClocks{120'000} + 20us);  // the fixture steps by 10 us
  }
}

TEST_F(SoftHfiTest, OnlyAStalledHostOverflows) {
  config.header_queue_entries = 64;
  config.mtu_bytes = 256;
  network.datagram_bytes = 9000;
  build();
  const ByteVector data = pattern(1000 * 256);
  nodes[0].stream_to(1, data);
  settle();
  EXPECT_EQ(nodes[1].bytes_from(0), data);

  nodes[1].host_polls = false;
  nodes[0].stream_to(1, data);
  settle();
  nodes[1].poll();
  EXPECT_GE(nodes[1].counter("RcvHdrOvr1"), 1000 - 63);
  EXPECT_EQ(nodes[1].counter("RcvHdrOvr1") + nodes[1].received.size(), 2000);
}

TEST_F(SoftHfiTest, AStalledHostRunsOutOfEagerBuffers) {
  config.eager_buffers = 8;
  config.eager_buffer_bytes = 16 * kKiB;
  build();
  nodes[1].host_polls = false;
  const ByteVector data = pattern(20 * kMaxMtuBytes);
  nodes[0].stream_to(1, data);
  settle();
  EXPECT_EQ(nodes[1].counter("RxTIDFullEr"), 20 - 7);
}

TEST_F(SoftHfiTest, AnyBytesOfAnyLengthArriveAndAreCounted) {
  config.header_queue_mode = HeaderQueueMode::kTail;
  build();
  RandomStream random(1, "junk");
  std::vector<std::size_t> sizes{0, 1, 55, 56, 57, 967, 968, 969, 1936, 16 * kKiB};
  while (sizes.size() < 1000) sizes.push_back(random.below(2 << random.below(14)));
  for (const std::size_t size : sizes) {
    PacketPtr packet = wire_packet(pattern(round_up(size, kDwordBytes)));
    packet->resize(random.chance(0.5) ? size : std::min<std::size_t>(packet->size(), 16 * kKiB));
    if (packet->size() >= kHeaderBytes) {
      packet->bytes()[random.below(28)] = static_cast<std::uint8_t>(random.next());
      if (random.chance(0.3)) bth::Context::set(packet->bytes().data(), 0);
      if (random.chance(0.8)) insert_hcrc(packet->bytes());
    }
    nodes[0].hfi.insert(std::move(packet), 1);
  }
  nodes[0].hfi.insert(pool.make(0), 1);
  settle();
  EXPECT_EQ(nodes[1].counter("RxPkt"), sizes.size() + 1);
  EXPECT_EQ(nodes[1].counter("RxICrcErr"), 0);
  EXPECT_GT(nodes[1].counter("KHdrHCRCErr"), 0);
  EXPECT_GT(nodes[1].counter("ContextErr"), 64);
}

TEST_F(SoftHfiTest, StallsNestAndHoldOnlyTheirOwnUnit) {
  const ByteVector data = pattern(64);
  for (const StallUnit unit : {StallUnit::kPio, StallUnit::kSdma, StallUnit::kReceive}) {
    build();
    SoftHfi& target = nodes[unit == StallUnit::kReceive ? 1 : 0].hfi;
    target.set_stalled(0, unit, true);
    target.set_stalled(0, unit, true);
    ASSERT_TRUE(nodes[0].driver.send_pio(nodes[0].header_to(1, 0), {}));
    nodes[0].stream_to(1, data);
    target.set_stalled(0, unit, false);
    run_for(1s);
    EXPECT_FALSE(nodes[0].hfi.idle() && nodes[1].hfi.idle());
    EXPECT_EQ(nodes[1].received.size(), unit == StallUnit::kReceive ? 0 : 1);
    EXPECT_EQ(nodes[1].bytes_from(0).empty(), unit != StallUnit::kPio);
    target.set_stalled(0, unit, false);
    settle();
    EXPECT_EQ(nodes[1].received.size(), 2);
  }
}

TEST_F(SoftHfiTest, WhileTheLinkIsDownArrivalsAreLostAndUnsentPacketsWait) {
  build();
  const ByteVector data = pattern(64);
  nodes[0].hfi.set_link_down(true);
  nodes[0].hfi.set_link_down(true);
  nodes[0].hfi.set_link_down(false);
  ASSERT_TRUE(nodes[0].driver.send_pio(nodes[0].header_to(1, 0), {}));
  EXPECT_FALSE(nodes[0].submit(nodes[0].header_to(1, 0), data));
  nodes[1].stream_to(0, data);
  run_for(1s);
  EXPECT_EQ(nodes[0].counter("SwLinkDownLoss"), 1);
  EXPECT_EQ(total("RxPkt"), 0);

  nodes[0].hfi.set_link_down(false);
  settle();
  EXPECT_EQ(nodes[1].received.size(), 1);
  // A host that was refused must hear of the link's return, though no packet moves.
  nodes[0].hfi.set_link_down(true);
  nodes[0].hfi.set_link_down(false);
  EXPECT_TRUE(nodes[0].hfi.pump(now));
  EXPECT_FALSE(nodes[0].hfi.pump(now));
}

TEST_F(SoftHfiTest, CountersStartAsDeclaredAndEndWithTheDrivers) {
  config.nodes_per_nic = 3;
  build();
  NamedValues expected = SoftHfi::zero_counters(config);
  expected.push_back({"PortOverflows", 0});
  EXPECT_EQ(nodes[0].hfi.counters(), expected);
  EXPECT_EQ(nodes[0].counter("RcvHdrOvr3"), 0);
}

}  // namespace
}  // namespace hfisim::test
