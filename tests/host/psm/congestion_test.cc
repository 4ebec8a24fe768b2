// FECN, BECN and the rate; then the checksum, and what is told of strays and TID errors.
#include <gmock/gmock.h>

#include "hfisim/base/errors.h"
#include "hfisim/host/psm/path_rate.h"
#include "tests/host/psm/rig.h"

namespace hfisim::psm {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr CongestionConfig kOff{.enabled = false};

/// An ACK that node 1 has really sent to node 0, to make other control packets from.
Transit an_ack(Rig& rig) {
  rig.post({.size = 100});
  rig.run();
  return rig.sent(Opcode::kAck).at(0);
}

Transit a_becn(Rig& rig) {
  Transit packet = an_ack(rig);
  packet.header.set<bth::Opcode>(0xCB).set<bth::Becn>(1);
  return packet;
}

TEST(Rate, FollowsTheTableAsWorkedByHand) {
  // 8248 bytes take 531 clocks.
  const std::vector<std::pair<std::uint32_t, int>> delays{
      {0, 0}, {1, 66}, {2, 132}, {3, 265}, {4, 531}, {5, 132}, {8, 1062}, {127, 8480}};
  for (const auto& [index, clocks] : delays) EXPECT_EQ(rate_clocks(index, 8248), clocks) << index;
}

TEST(Rate, RisesWithEachBecnWithinTheLimitAndFallsByOneEachPeriod) {
  Rig rig({.host = {.cca = {.increase = 4, .timer = 1ms, .limit = 11}}, .nodes = 3});
  const Transit becn = a_becn(rig);
  for (int count = 0; count < 3; ++count) rig.deliver(becn);
  rig.run(10us);
  EXPECT_EQ(rig[0].count("ccti_peak"), 8U) << "a third step would pass the limit";
  const auto delay_of = [&](Opcode opcode, const Message& message) {
    rig.log.clear();
    rig.post(message);
    rig.run(100us);
    for (const Transit& ack : rig.sent(Opcode::kAck)) EXPECT_EQ(ack.rate_clocks, 0U);
    return rig.sent(opcode).at(0).rate_clocks;
  };
  EXPECT_EQ(delay_of(Opcode::kShort, {.size = 8192}), 1062U);
  EXPECT_EQ(delay_of(Opcode::kEager, {.size = 40000}), 1062U);
  EXPECT_EQ(delay_of(Opcode::kExpTid, {.size = 100'000}), 1062U);
  EXPECT_EQ(delay_of(Opcode::kShort, {.size = 8192, .dst = 2}), 0U) << "another path";
  rig.run(4ms);
  EXPECT_EQ(delay_of(Opcode::kShort, {.size = 8192}), 531U);
  rig.run(4ms);
  EXPECT_EQ(delay_of(Opcode::kShort, {.size = 8192}), 0U);
  EXPECT_THAT(rig[0].story,
              ElementsAre(HasSubstr("slows its path to LID 2"), HasSubstr("had reached 8")));
}

TEST(Fecn, OnAnAcceptedPacketDrawsAnAckWithBecnThatSlowsAFlowWithMoreToSend) {
  Rig rig({.host = {.coalesce_acks = false}});
  rig.tap = [](Transit& packet) { packet.header.set<bth::Fecn>(packet.is(Opcode::kEager)); };
  rig.post({.size = 24576});
  rig.run();
  EXPECT_TRUE(rig.finished());
  EXPECT_THAT(each<bth::Becn>(rig.sent(Opcode::kAck)), ElementsAre(1, 1, 1));
  EXPECT_EQ(rig[1].count("congestion_pkts"), 3U);
  EXPECT_EQ(rig[0].count("becn_recv"), 3U);
  EXPECT_EQ(rig[0].count("ccti_raised"), 10U) << "the last ACK empties the flow (GBN-16)";
}

TEST(Fecn, OnAWindowDrawsATidflowAckWithBecnEvenForItsLastPacket) {
  Rig rig;
  rig.tap = [](Transit& packet) {
    const std::uint32_t sequence = packet.get<bth::Sequence>();
    packet.header.set<bth::Fecn>(packet.is(Opcode::kExpTid) && (sequence == 2 || sequence == 15));
  };
  rig.post({.size = 128 * kKiB});
  rig.run();
  EXPECT_TRUE(rig.finished());
  std::vector<Transit> acks = rig.sent(Opcode::kAck);
  std::erase_if(acks, [](const Transit& ack) { return ack.get<bth::Flow>() != kTidflowControl; });
  EXPECT_THAT(each<field::Ack>(acks), ElementsAre(3, 16));
  EXPECT_THAT(each<bth::Becn>(acks), Each(1U));
  EXPECT_EQ(rig[0].count("ccti_raised"), 5U);
}

TEST(Fecn, AndBecnMeanNothingWithCcaOff) {
  Rig rig({.host = {.cca = kOff}});
  rig.deliver(a_becn(rig));
  rig.tap = [](Transit& packet) { packet.header.set<bth::Fecn>(1).set<bth::Becn>(1); };
  rig.drop(Opcode::kShort, 1);
  for (int count = 0; count < 30; ++count) rig.post({.size = 100});
  rig.post({.size = 200'000});
  rig.run(1ms);
  EXPECT_TRUE(rig.transfers.back().arrived());
  EXPECT_EQ(rig[1].count("becn_send") + rig[0].count("becn_recv") + rig[0].count("ccti_peak"), 0U);
}

TEST(Becn, PacketsTellOfEachEarlyPacketBeyondTheAckInterval) {
  Rig rig;
  rig.drop(Opcode::kShort, 1);
  for (int count = 0; count < 19; ++count) rig.post({.size = 100});
  rig.run();
  EXPECT_TRUE(rig.finished());
  EXPECT_THAT(each<field::GapSize>(rig.sent(Opcode::kBecn)), ElementsAre(16, 17, 18));
  EXPECT_THAT(each<bth::Becn>(rig.sent(Opcode::kNak)), ElementsAre(0));
  EXPECT_EQ(rig[0].count("ccti_raised"), 15U);
}

TEST(Becn, OnANakPausesTheFlowForARandomTimeAndReopensItByDoubling) {
  Rig rig;
  std::vector<Duration> pauses;
  for (int round = 0; round < 2; ++round) {
    std::map<Instant, int> bursts;
    rig.tap = [&](Transit& packet) {
      if (packet.is(Opcode::kNak)) packet.header.set<bth::Becn>(1);
      if (packet.is(Opcode::kShort)) ++bursts[rig.now];
    };
    rig.drop(Opcode::kShort, 1);
    for (int count = 0; count < 15; ++count) rig.post({.size = 100});
    rig.run();
    EXPECT_TRUE(rig.finished());
    EXPECT_THAT(bursts, ElementsAre(testing::Pair(testing::_, 15), testing::Pair(testing::_, 1),
                                    testing::Pair(testing::_, 2), testing::Pair(testing::_, 4),
                                    testing::Pair(testing::_, 8)));
    pauses.push_back(std::next(bursts.begin())->first - bursts.begin()->first);
    EXPECT_TRUE(pauses.back() > 80ms && pauses.back() < 161ms);
  }
  EXPECT_NE(pauses[0], pauses[1]) << "WK-16";
  EXPECT_EQ(rig[0].count("err_chk_send"), 0U) << "WK-14";
  EXPECT_EQ(rig[0].count("ccti_raised"), 10U);
}

TEST(Becn, IsSetOnceAWindowHasRestartedMoreThanFourTimesInARow) {
  for (const bool by_probe : {false, true}) {
    Rig rig;
    rig.tap = [&](Transit& packet) {
      packet.lost = packet.is(Opcode::kExpTid) && packet.get<bth::Generation>() < 6 &&
                    (by_probe || packet.get<bth::Sequence>() == 0);
    };
    rig.post({.size = 100'000});
    rig.run();
    EXPECT_TRUE(rig.finished());
    // TID-21 looks at the count before the restart, and TID-25 after it.
    EXPECT_THAT(each<bth::Becn>(rig.sent(Opcode::kNak)), ElementsAre(0, 0, 0, 0, by_probe, 1));
    EXPECT_EQ(rig[0].count("congestion_pauses"), by_probe ? 2U : 1U);
  }
}

TEST(Prescan, AnswersAMarkFarBackInTheQueueInTheFirstPollAndOnlyOnce) {
  for (const auto mode : {HeaderQueueMode::kSequence, HeaderQueueMode::kTail}) {
    for (const bool prescan : {false, true}) {
      Rig rig({.nic = {.header_queue_entries = 64, .header_queue_mode = mode},
               .host = {.checksum = true, .cca = {.prescan = prescan}}});
      // Each round leaves the queue's head, and RcvSeq, somewhere else.
      for (std::uint64_t round = 1; round <= 14; ++round) {
        int sent = 0;
        rig.tap = [&](Transit& packet) {
          if (packet.is(Opcode::kShort) && ++sent == 40) packet.header.set<bth::Fecn>(1);
        };
        rig[1].stalled = true;
        for (int count = 0; count < 41; ++count) rig.post({.size = 100});
        rig.run(1ms);
        rig[1].endpoint->progress(rig.now);
        EXPECT_EQ(rig[1].count("becn_send"), prescan ? round : round - 1);
        rig[1].stalled = false;
        rig.run();
        EXPECT_EQ(rig[1].count("congestion_pkts"), round);
        EXPECT_EQ(rig[0].count("becn_recv"), round);
      }
      EXPECT_TRUE(rig.finished());
    }
  }
}

TEST(Prescan, LowersTheRateForABecnFarBackInTheQueueInTheFirstPollAndOnlyOnce) {
  for (const bool prescan : {false, true}) {
    Rig rig({.host = {.cca = {.prescan = prescan}}});
    const Transit becn = a_becn(rig);
    Transit ack = rig.sent(Opcode::kAck).at(0);
    for (int count = 0; count < 40; ++count) rig.deliver(ack);
    rig.deliver(becn);
    ack.header.set<bth::Becn>(1);
    rig.deliver(ack);
    rig[0].endpoint->progress(rig.now);
    EXPECT_EQ(rig[0].count("ccti_raised"), prescan ? 10U : 0U);
    rig.run();
    EXPECT_EQ(rig[0].count("ccti_raised"), prescan ? 10U : 5U) << "the ACK is stale (GBN-14)";
    EXPECT_EQ(rig[0].count("becn_recv"), 2U);
  }
}

TEST(Prescan, LeavesADivertedPayloadItsPlaceAndANakItsPause) {
  Rig rig({.host = {.cca = {.prescan = true}}});
  rig.tap = [](Transit& packet) {
    packet.header.set<bth::Fecn>(packet.is(Opcode::kExpTid) && packet.get<bth::Sequence>() == 2);
    if (packet.is(Opcode::kNak)) packet.header.set<bth::Becn>(1);
  };
  rig.drop(Opcode::kEager, 1);
  rig.post({.size = 40000});
  rig.post({.size = 100'000, .recv_offset = 1});
  rig.run();
  EXPECT_TRUE(rig.finished());
  EXPECT_EQ(rig[1].count("diverted_packets"), 1U);
  EXPECT_EQ(rig[1].count("prescanned_marks"), 1U);
  EXPECT_THAT(each<bth::Flow>(rig.sent(Opcode::kBecn)), ElementsAre(kPioFlow));
  EXPECT_EQ(rig[0].count("congestion_pauses"), 1U);
}

std::uint32_t bit_by_bit(ConstBytes bytes, std::uint32_t value = 0xFFFF'FFFF) {
  for (const std::uint8_t byte : bytes) {
    value ^= byte;
    for (int bit = 0; bit < 8; ++bit) value = (value >> 1) ^ (value % 2 * 0xEDB8'8320);
  }
  return value;
}

TEST(Checksum, FollowsEveryPacketThatTheHostBuildsButExptid) {
  const std::array<std::uint8_t, 9> digits{'1', '2', '3', '4', '5', '6', '7', '8', '9'};
  ASSERT_EQ(bit_by_bit(digits), 0x340B'C6D9U);
  Rig rig({.host = {.checksum = true}, .connect = false});
  rig.tap = [](Transit& packet) {
    const bool is_bulk = packet.by_dma && !packet.is(Opcode::kErrChk);
    ASSERT_EQ(packet.get<field::Flags>(), is_bulk ? 0U : 2U);
    ASSERT_LE(packet.payload.size(), 8192U);
    if (is_bulk) return;
    const ConstBytes covered = ConstBytes(packet.payload).first(packet.payload.size() - 8);
    EXPECT_EQ(load<std::uint64_t>(&packet.payload[covered.size()]),
              0x1'0000'0001ULL * bit_by_bit(covered, bit_by_bit(packet.header.bytes)));
    packet.header.set<bth::Fecn>(1).set<kdeth::Hcrc>(0x1234);  // WK-23
  };
  rig.connect(0, 1);
  rig.connect(1, 0);
  rig.run();
  EXPECT_EQ(Le16<20>::get(rig.log.at(0).payload.data()), 8184U);
  for (const std::size_t size : {0, 101, 8192, 16001, 40000, 200'000}) rig.post({.size = size});
  rig.run();
  EXPECT_TRUE(rig.finished());
  EXPECT_EQ(rig[1].count("checksum_errors"), 0U);
}

TEST(Checksum, CatchesAChangeToAnyByteThatTheNicLetThroughWhoeverHasTheOptionOn) {
  for (std::size_t at = 32; at < kHeaderBytes + 20 + 8; ++at) {
    Rig rig({.per_node = [&](std::uint32_t node, RigConfig& own) {
      own.host.checksum = node == 0 || at % 2 == 0;
    }});
    rig.tap = [&](Transit& packet) {
      if (!rig.log.empty()) return;
      (at < kHeaderBytes ? packet.header.bytes[at] : packet.payload.at(at - kHeaderBytes)) ^= 0x10;
    };
    rig.post({.size = 21});
    rig.run();
    EXPECT_TRUE(rig.finished()) << "byte " << at;
    EXPECT_EQ(rig[1].count("checksum_errors"), 1U) << "byte " << at;
  }
}

TEST(Strays, DrawOneWarningAnIntervalForEachSenderAndALineOnClosing) {
  Rig rig({.host = {.stray_warning_interval = 1s}});
  Transit stray = an_ack(rig);
  EXPECT_THAT(rig[0].endpoint->inspect().closing_report(), IsEmpty());
  stray.header.set<field::ConnIdx>(0x77);
  for (const Duration when : {1000ms, 1999ms, 2000ms}) {
    rig.now = Instant{when};
    rig.deliver(stray);
    rig.run();
  }
  stray.header.set<lrh::Slid>(0);
  rig.now = Instant{2500ms};
  rig.deliver(stray);
  rig.run();
  EXPECT_THAT(rig[0].story,
              ElementsAre("drops a stray with opcode 0xc9 from LID 2, connidx 0x77 (1 so far)",
                          HasSubstr("(3 so far)"), HasSubstr("LID 0")));
  EXPECT_THAT(rig[0].endpoint->inspect().closing_report(),
              ElementsAre("had 3 stray packets from LID 2, connidx 0x77, from 1.000000 s to "
                          "2.000000 s, and gave 2 warnings",
                          HasSubstr("had 1 stray packet from LID 0")));
  EXPECT_EQ(rig[0].count("lid_zero_errs"), 1U);
}

TEST(Strays, FromEverMoreSendersFillOnlyABoundedTable) {
  Rig rig;
  Transit stray = an_ack(rig);
  for (std::uint32_t connidx = 0; connidx < 100; ++connidx) {
    stray.header.set<field::ConnIdx>(connidx);
    rig.deliver(stray);
  }
  rig.run();
  const std::vector<std::string> report = rig[0].endpoint->inspect().closing_report();
  EXPECT_EQ(report.size(), 65U);
  EXPECT_EQ(report.back(), "had 36 stray packets from other senders");
  EXPECT_EQ(rig[0].count("stray_packets"), 100U);
}

/// Sends a window whose first three packets name a TID that is not programmed, 4 ms apart.
void cause_tid_errors(Rig& rig) {
  rig.tap = [](Transit& packet) {
    if (!packet.is(Opcode::kExpTid) || packet.get<bth::Generation>() > 0) return;
    packet.lost = packet.get<bth::Sequence>() > 2;
    packet.delay = packet.get<bth::Sequence>() * 4ms;
    packet.header.set<kdeth::Tid>(500);
  };
  rig.post({.size = 100'000});
  rig.run();
}

TEST(TidErrors, AreSilentUnlessAWarningIntervalOrALimitIsSet) {
  const auto is_warning = HasSubstr("TID error");
  Rig quiet;
  cause_tid_errors(quiet);
  EXPECT_TRUE(quiet.finished());
  EXPECT_THAT(quiet[1].story, testing::Contains(is_warning).Times(0));

  Rig warned({.host = {.tid_error_warning_interval = 5ms, .tid_error_limit = 4}});
  cause_tid_errors(warned);
  EXPECT_TRUE(warned.finished());
  EXPECT_THAT(warned[1].story, testing::Contains(is_warning).Times(2));
  EXPECT_THAT(warned[1].story.at(1), HasSubstr("TID 500, offset 16384 (3 so far)"));

  Rig fatal({.host = {.tid_error_limit = 3}});
  EXPECT_THROW(cause_tid_errors(fatal), CheckFailure);
}

}  // namespace
}  // namespace hfisim::psm
