// Bytes and their timing, from one host's port to another's.
#include <set>

#include <gmock/gmock.h>

#include "hfisim/base/layout/receive_registers.h"
#include "hfisim/base/layout/tid.h"
#include "hfisim/base/layout/tidflow.h"
#include "hfisim/driver/kernel/zero_pages.h"
#include "tests/driver/sim/cluster_fixture.h"

namespace hfisim::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

using Transfer = ClusterTest;

TEST_F(Transfer, PioPacketsArriveWholeAcrossTheRingsEnd) {
  nic.pio_credits = 16;
  build();
  const auto data = pattern(100 * 300);
  load(0, [&](Process& self) {
    for (std::size_t at = 0; at < data.size(); at += 300) {
      self.send_pio(self.header_to(2, 300), ConstBytes{data}.subspan(at, 300));
    }
  });
  load(1, [&](Process& self) {
    for (int packet = 0; packet < 100; ++packet) EXPECT_EQ(rhf::Errors::get(self.receive().rhf), 0);
    EXPECT_EQ(self.received, data);
  });
  cluster->run();

  EXPECT_EQ(finished, 2);
  EXPECT_EQ(pool.in_use(), 0);
  EXPECT_THAT(events.names, IsEmpty());
}

TEST_F(Transfer, AnSdmaRequestLargerThanTheDescriptorRingArrivesPaddedWithZeros) {
  nic.mtu_bytes = 256;
  nic.header_queue_entries = 8192;
  build();
  auto data = pattern(5000 * 256 + 1);
  load(0, [&](Process& self) { self.await(self.submit(self.header_to(2, 0), data)); });
  std::vector<std::uint8_t> received;
  load(1, [&](Process& self) {
    for (std::uint32_t psn = 0; psn < 5001; ++psn) {
      ASSERT_EQ(self.receive().header.get<bth::Psn>(), psn);
    }
    received = self.received;
  });
  cluster->run();

  data.insert(data.end(), 3, 0);
  EXPECT_EQ(finished, 2);
  EXPECT_TRUE(received == data);
  EXPECT_THAT(cluster->held(0), IsEmpty());
}

TEST_F(Transfer, EveryQueueShapeAndExtremeTimingDeliversTheBytes) {
  const auto data = pattern(200 * kKiB);
  const std::vector<std::function<void()>> changes{
      [&] { nic.header_queue_mode = HeaderQueueMode::kTail, nic.header_queue_entries = 416; },
      [&] { nic.header_entry_bytes = 64, nic.one_packet_per_buffer = true; },
      [&] { nic.eager_buffers = 2048, nic.eager_buffer_bytes = 4096, nic.mtu_bytes = 4096; },
      [&] { sim.fabric.buffer_bytes = 16 * kKiB, sim.fabric.link.latency = 1ms; },
      [&] {
        sim.fabric.latency = sim.fabric.link.latency = sim.nic.bus.latency = sim.nic.sdma_start =
            0ns;
      },
      [&] { sim.nic.bus.bits_per_second = kGigabit; },
      [&] { sim.fabric.link.bits_per_second = 100'000 * kGigabit; },
      [&] { sim.receive = {CoreClocks{100'000}, CoreClocks{100'000}, CoreClocks{100'000}}; },
  };
  for (const auto& change : changes) {
    nic = {};
    sim = {};
    change();
    build();
    load(0, [&](Process& self) { self.await(self.submit(self.header_to(2, 0), data)); });
    load(1, [&](Process& self) {
      while (self.received.size() < data.size()) self.receive();
      EXPECT_TRUE(self.received == data);
    });
    cluster->run();
    EXPECT_EQ(finished, 2) << "change " << &change - changes.data();
  }
}

TEST_F(Transfer, NodesOfOneNicHaveTheirOwnContextsAndReachEachOther) {
  nic.nodes_per_nic = 159;
  nic.expected_entries = 8;
  build(160);
  EXPECT_EQ(cluster->host(158).port().info().context, 159);
  EXPECT_EQ(cluster->host(159).port().info().lid, 2);
  load(158, [](Process& self) { self.send_pio(self.header_to(1, 0, 2)); });
  load(1, [](Process& self) { self.receive(); });
  cluster->run();
  EXPECT_EQ(finished, 2);
}

TEST_F(Transfer, ThePayloadIsReadWhenTheEngineGetsToIt) {
  build();
  std::vector<std::uint8_t> data(64, 1);
  load(0, [&](Process& self) {
    const SdmaTicket ticket = self.submit(self.header_to(2, 0), data);
    data[0] = 2;
    EXPECT_THAT(cluster->held(0), ElementsAre("1 SDMA request"));
    self.await(ticket);
    data[0] = 3;
  });
  load(1, [](Process& self) {
    self.receive();
    EXPECT_EQ(self.received.at(0), 2);
  });
  cluster->run();
  EXPECT_EQ(finished, 2);
}

TEST_F(Transfer, ARefusedPacketHaltsTheContextUntilTheDriverResetsIt) {
  build();
  load(0, [&](Process& self) {
    self.send_pio(self.header_to(2, 0).set<bth::Psn>(1));
    self.send_pio(self.header_to(2, 0).set<kdeth::JobKey>(9));
    self.send_pio(self.header_to(2, 0).set<bth::Psn>(3));
    self.host.sleep_until(std::nullopt);
    self.send_pio(self.header_to(2, 0).set<bth::Psn>(4));
  });
  load(1, [](Process& self) {
    EXPECT_EQ(self.receive().header.get<bth::Psn>(), 1);
    EXPECT_EQ(self.receive().header.get<bth::Psn>(), 4);
  });
  cluster->run();
  EXPECT_EQ(finished, 2);
  EXPECT_THAT(events.names,
              ElementsAre("send_refused_job_key", "halt_disallowed_packet", "send_context_reset"));
}

TEST_F(Transfer, NoMomentOfASecondHaltStrandsTheContext) {
  std::set<std::uint64_t> halts;
  for (Duration second = 2us; second < 4500ns; second += 20ns) {
    build();
    load(0, [](Process& self) {
      for (std::uint32_t psn = 0; psn < 400; ++psn) {
        self.driver.spend(Work::kSend);
        self.send_pio(self.header_to(2, 0).set<bth::Psn>(psn));
      }
    });
    for (const Duration at : {Duration{2us}, second}) {
      run_until(at);
      cluster->halt_send_context(0);
    }
    cluster->run();
    ASSERT_EQ(finished, 1);
    EXPECT_EQ(seen.back().header.get<bth::Psn>(), 399);
    EXPECT_EQ(seen.size() + counter(0, "TxHaltLoss"), 400);
    EXPECT_EQ(counter(0, "TxCtxtReset"), counter(0, "TxCtxtHalt"));
    halts.insert(counter(0, "TxCtxtHalt"));
  }
  EXPECT_THAT(halts, ElementsAre(1, 2));
}

TEST_F(Transfer, TheCreditCountAndTheDescriptorRingWrapFromWhereTheyAreStarted) {
  nic.initial_pio_count = 2046;
  nic.initial_sdma_descriptor = 2047;
  build();
  const auto bytes = pattern(3 * 8192);
  load(0, [&](Process& self) {
    const std::uint64_t& credits = *self.host.port().mappings().credit_word;
    EXPECT_EQ(credits, 2046);
    self.send_pio(self.header_to(2, 8192), ConstBytes{bytes}.first(8192));
    self.await(self.submit(self.header_to(2, 0), ConstBytes{bytes}.subspan(8192)));
    EXPECT_EQ(pio::BlocksFreed::get(credits), 127);  // 129 blocks on
  });
  load(1, [&](Process& self) {
    while (self.received.size() < bytes.size()) self.receive();
    EXPECT_EQ(self.received, bytes);
  });
  cluster->run();
  EXPECT_EQ(finished, 2);
}

TEST_F(Transfer, RegistersAreReachedFromOutsideWhileTheHostIsStalled) {
  build();
  cluster->set_stalled(1, StallUnit::kHost, true);
  std::optional<std::uint64_t> value;
  cluster->write_register(1, 0x808, 0x1'0000'2805);
  cluster->read_register(1, 0x808, [&](std::uint64_t read) { value = read; });
  EXPECT_TRUE(cluster->run_before(Instant{300ns}));
  EXPECT_FALSE(value);
  EXPECT_FALSE(cluster->run_before(Instant{1s}));
  EXPECT_EQ(value, 0x1'0000'2805);
  EXPECT_LT(cluster->now(), Instant{1us});
}

// The defaults in whole clocks: bus 202, link 41, switch 85, receive pipeline 8, register access 4.
using Timing = ClusterTest;

TEST_F(Timing, AHeaderOnlyPacketTakes593Clocks) {
  build();
  load(0, [](Process& self) {
    self.host.port().write_pio(0, pbc::length_dwords(0), self.header_to(2, 0), {});
  });
  load(1, [](Process& self) {
    self.host.sleep_until(std::nullopt);
    // 333, 5 on the wire + 41, 8 in the core, 4 on the bus + 202.
    EXPECT_EQ(self.host.now(), Instant{CoreClocks{593}});
  });
  cluster->run();
  EXPECT_EQ(finished, 2);
  // 5 to write the block, 202, 41, 85.
  EXPECT_EQ(seen.at(0).at, Instant{CoreClocks{333}});
}

TEST_F(Timing, ARegisterReadIsABusRoundTripBehindEarlierWrites) {
  build();
  load(0, [](Process& self) {
    HfiPort& port = self.host.port();
    EXPECT_EQ(port.read_register(reg::tidflow(3)), 0);
    EXPECT_EQ(self.host.now(), Instant{CoreClocks{1 + 202 + 5 + 1 + 202}});
    port.write_register(reg::tidflow(3), 77);
    EXPECT_EQ(self.host.now(), Instant{CoreClocks{411}});
    EXPECT_EQ(port.read_register(reg::tidflow(3)), 77);
  });
  cluster->run();
  EXPECT_EQ(finished, 1);
}

TEST_F(Timing, SdmaStartsOnceAndThenFillsTheLink) {
  nic.mtu_bytes = 4096;
  build();
  const auto data = pattern(kMiB);
  load(0, [&](Process& self) { self.await(self.submit(self.header_to(2, 0), data)); });
  cluster->run();

  // 323 in the system call, 5 register writes + 202, 806 to start, 235 to read 4192 bytes, 41, 85.
  ASSERT_EQ(seen.size(), 256);
  EXPECT_EQ(seen.front().at, Instant{CoreClocks{1697}});
  // 4160 bytes on the wire are 268 clocks, which makes 12.3 GB/s.
  EXPECT_EQ(seen.back().at - seen.front().at, CoreClocks{255 * 268});
  EXPECT_EQ(counter(0, "TxFlowStall"), 0);
}

TEST_F(Timing, StaticRateControlPacesOnlyItsOwnSender) {
  nic.nodes_per_nic = 2;
  build(3);
  load(0, [](Process& self) {
    for (int packet = 0; packet < 2; ++packet) self.send_pio(self.header_to(2, 0), {}, 1000);
  });
  load(1, [](Process& self) {
    self.host.sleep_until(Instant{300ns});
    self.send_pio(self.header_to(2, 0).set<bth::Psn>(9));
  });
  cluster->run();
  ASSERT_EQ(seen.size(), 3);
  EXPECT_EQ(seen[1].header.get<bth::Psn>(), 9);
  EXPECT_EQ(seen[2].at - seen[0].at, CoreClocks{5 + 1000});
}

TEST_F(Timing, StaticRateControlPacesEachPacketOfAnSdmaRequest) {
  nic.mtu_bytes = 4096;
  build();
  const std::vector<std::uint8_t> bytes(4 * 4096);
  load(0, [&](Process& self) {
    self.await(self.driver.send_sdma({self.header_to(2, 4096), bytes, 4, 4096, {}, 1000}).value());
  });
  cluster->run();
  ASSERT_EQ(seen.size(), 4);
  EXPECT_EQ(seen[3].at - seen[0].at, 3 * CoreClocks{268 + 1000});
}

TEST_F(Timing, WorkIsAddedUpAndWaitedOutBeforeAPoll) {
  sim.host = {.post = 1ns,
              .poll = 10ns,
              .receive = 100ns,
              .send = 1us,
              .match = 10us,
              .copy_bits_per_second = 8 * kGigabit};
  build();
  load(0, [&](Process& self) {
    HfiPort& port = self.host.port();
    for (Work kind : {Work::kPost, Work::kPoll, Work::kReceive, Work::kSend, Work::kMatch}) {
      port.spend(kind, 0);
    }
    port.spend(Work::kCopy, 100'000);
    EXPECT_EQ(self.host.now(), Instant{111'111ns});
    EXPECT_EQ(cluster->now(), Instant{});
    port.before_poll();
    EXPECT_EQ(cluster->now(), Instant{111'111ns});
  });
  cluster->run();
  EXPECT_EQ(finished, 1);
}

class Expected : public ClusterTest {
 protected:
  static constexpr std::uint32_t kFlow = 5;
  static constexpr std::uint32_t kGeneration = 7;

  void grant(Process& self) {
    tids.resize(self.driver.register_pages(buffer.bytes(), tids).tids);
    self.driver.write_tidflow(kFlow, tidflow::armed(kGeneration, {}, true));
  }

  void aim(Header& header, std::uint32_t sequence) const {
    header.set<bth::Flow>(kFlow)
        .set<bth::Generation>(kGeneration)
        .set<bth::Sequence>(sequence)
        .set<kdeth::Sh>(1)
        .set<kdeth::Tid>(tidinfo::Tid::get(tids[0]))
        .set<kdeth::TidCtrl>(tidinfo::TidCtrl::get(tids[0]));
  }

  void insert_expected(std::uint32_t sequence) {
    PacketPtr packet =
        wire_packet([&](Header& header) { aim(header.set_payload_bytes(64), sequence); });
    std::ranges::fill(packet->bytes().subspan(kHeaderBytes), 0xAB);
    cluster->insert(std::move(packet));
  }

  ZeroPages buffer{128 * kKiB};
  std::vector<std::uint32_t> tids = std::vector<std::uint32_t>(32);
};

TEST_F(Expected, AWindowLandsInPlaceAndWakesItsHostOnce) {
  nic.mtu_bytes = 4096;
  nic.page_runs = {3, 8};
  build();
  const auto data = pattern(buffer.bytes().size());
  load(0, [&](Process& self) {
    self.host.sleep_until(Instant{10us});
    Header header = self.header_to(2, 0);
    aim(header, 0);
    self.await(self.submit(header, data, tids));
  });
  load(1, [&](Process& self) {
    grant(self);
    self.host.sleep_until(std::nullopt);
    EXPECT_TRUE(std::ranges::equal(buffer.bytes(), data));
    EXPECT_EQ(self.driver.poll().value().header.get<bth::Sequence>(), 31);
    // 2 + 1, 8, 2 + 1, 8, 2 + 1, and then 4 + 2 + 1.
    EXPECT_THAT(cluster->held(1), ElementsAre("11 TID entries"));
    self.driver.free_tids(tids);
  });
  cluster->run();
  EXPECT_EQ(finished, 2);
  EXPECT_EQ(counter(1, "RxHdrSuppressed"), 31);
  EXPECT_THAT(cluster->held(1), IsEmpty());
}

TEST_F(Expected, APacketCanLandBetweenATidflowReadAndItsRewrite) {
  build();
  load(1, [&](Process& self) {
    grant(self);
    self.host.port().before_poll();
    // It reaches the core after the read has, and before the write can.
    on_alarm = [&] { insert_expected(0); };
    cluster->set_alarm(self.host.now() + 300ns);
    const std::uint64_t entry = self.driver.read_tidflow(kFlow);
    EXPECT_EQ(tidflow::SeqNum::get(entry), 0);
    self.driver.write_tidflow(kFlow, entry);
    EXPECT_EQ(tidflow::SeqNum::get(self.driver.read_tidflow(kFlow)), 0);

    // The table has forgotten a packet that it accepted, so the next draws a false error.
    EXPECT_EQ(buffer.bytes()[0], 0xAB);
    EXPECT_EQ(counter(1, "RxHdrSuppressed"), 1);
    insert_expected(1);
    EXPECT_EQ(rhf::RcvTypeErr::get(self.receive().rhf), rhf::kFlowSequenceError);
  });
  cluster->run();
  EXPECT_EQ(finished, 1);
}

TEST_F(Expected, WhatARegisterReadCountsIsInMemoryAndNothingLandsAfterAFree) {
  sim.nic.bus.bits_per_second = kGigabit;
  std::uint32_t counted = 0;
  std::uint64_t too_late = 0;
  for (Duration delay = 0ns; delay < 3us; delay += 37ns) {
    std::ranges::fill(buffer.bytes().first(64), 0);
    build();
    load(1, [&](Process& self) {
      grant(self);
      self.host.sleep_until(Instant{10us});
      on_alarm = [&] { insert_expected(0); };
      cluster->set_alarm(self.host.now() + delay);
      if (tidflow::SeqNum::get(self.driver.read_tidflow(kFlow)) == 1) {
        ++counted;
        EXPECT_EQ(buffer.bytes()[63], 0xAB);
      }
      self.driver.free_tids(tids);
      buffer.bytes()[0] = 0;
    });
    cluster->run();
    EXPECT_EQ(buffer.bytes()[0], 0);
    too_late += counter(1, "RxTIDInvalid");
  }
  EXPECT_GT(counted, 0);
  EXPECT_GT(too_late, 0);
}

}  // namespace
}  // namespace hfisim::test
