// Rules that a transfer can do without and still arrive, so that only their own test holds them.
#include <gmock/gmock.h>

#include "tests/host/psm/rig.h"

namespace hfisim::psm {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

void post_shorts(Rig& rig, int count) {
  for (int posted = 0; posted < count; ++posted) rig.post({.size = 100});
}

void mark_naks(Transit& packet) {
  if (packet.is(Opcode::kNak)) packet.header.set<bth::Becn>(1);
}

// GBN-14 and WK-13.
TEST(EdgeRules, NeitherAnAckNorAProbeCoversWhatIsQueuedButWasNeverSent) {
  Rig rig({.host = {.flow_credits = 4}});
  rig.tap = [](Transit& packet) { packet.lost = packet.is(Opcode::kAck); };
  post_shorts(rig, 10);
  rig.run(1ms);
  Transit ack = rig.sent(Opcode::kAck).at(0);
  ack.header.set<field::Ack>(5);
  rig.deliver(ack);
  rig.run(200ms);
  EXPECT_FALSE(rig.transfers[0].send);
  EXPECT_THAT(each<bth::Psn>(rig.sent(Opcode::kErrChk)), ElementsAre(3));
}

// GBN-20.
TEST(EdgeRules, AResendWaitsForTheDmaOfTheFirstSending) {
  Rig rig;
  rig.tap = [&](Transit& packet) {
    if (packet.is(Opcode::kEager) && rig.sent(Opcode::kEager).size() == 1) {
      rig[0].port.sdma_stalled = true;
    }
  };
  rig.drop(Opcode::kEager, 1);
  rig.post({.size = 60000});
  rig.run(1ms);
  EXPECT_EQ(rig[0].count("nak_recv"), 1U);
  EXPECT_EQ(rig[0].count("send_rexmit"), 0U);
  rig[0].port.sdma_stalled = false;
  rig.run();
  EXPECT_TRUE(rig.finished());
}

// GBN-20.
TEST(EdgeRules, ATidflowKeepsItsCreditsThroughAPause) {
  Rig rig({.host = {.send_engine = SendEngine::kPio}});
  std::map<Instant, int> bursts;
  rig.tap = [&](Transit& packet) {
    mark_naks(packet);
    if (packet.is(Opcode::kExpTid) && packet.get<bth::Generation>() == 1) ++bursts[rig.now];
  };
  rig.drop(Opcode::kExpTid, 1);
  rig.post({.size = 128 * kKiB});
  rig.run();
  EXPECT_TRUE(rig.finished());
  EXPECT_EQ(rig[0].count("congestion_pauses"), 1U);
  EXPECT_THAT(bursts, ElementsAre(testing::Pair(testing::_, 16)));
}

// GBN-16.
TEST(EdgeRules, AnAckOfEverythingEndsAPause) {
  Rig rig;
  rig.tap = mark_naks;
  rig.drop(Opcode::kShort, 1);
  post_shorts(rig, 2);
  rig.run(1ms);
  ASSERT_EQ(rig[0].count("congestion_pauses"), 1U);
  for (const Transit& late : rig.sent(Opcode::kShort)) rig.deliver(late);
  rig.run(1ms);
  post_shorts(rig, 1);
  rig.run(1ms);
  EXPECT_TRUE(rig.finished());
}

// CCA-3: the packet that shows the gap counts, and so does the next, since the NAK zeroes the gap.
TEST(EdgeRules, MarksInsideAGapCountOnlyAtMultiplesOfSixteen) {
  Rig rig;
  rig.tap = [](Transit& packet) { packet.header.set<bth::Fecn>(packet.is(Opcode::kShort)); };
  rig.drop(Opcode::kShort, 1);
  post_shorts(rig, 10);
  rig.run(1ms);
  EXPECT_EQ(rig[1].count("congestion_pkts"), 2U);
}

// GBN-10.
TEST(EdgeRules, AMarkedCompletionDrawsNoAckOfItsOwn) {
  Rig rig;
  rig.tap = [](Transit& packet) {
    packet.header.set<bth::Fecn>(packet.is(Opcode::kExpTidCompletion));
  };
  rig.post({.size = 100'000});
  rig.run(1ms);
  EXPECT_EQ(rig[0].count("congestion_pkts"), 1U);
  EXPECT_EQ(rig[0].count("becn_send"), 0U);
}

// ERR-6.
TEST(EdgeRules, AProbesNakHasBecnOnlyForAGapBeyondTheAckInterval) {
  for (const int lost : {16, 17}) {
    Rig rig;
    rig.tap = [](Transit& packet) { packet.lost = packet.is(Opcode::kShort); };
    post_shorts(rig, lost);
    rig.run(200ms);
    EXPECT_THAT(each<bth::Becn>(rig.sent(Opcode::kNak)), ElementsAre(lost == 17));
  }
}

// TID-21.
TEST(EdgeRules, AWindowThatKeepsRestartingIsLeftToTheProbe) {
  Rig rig({.host = {.eager_limit_bytes = 0, .cca = {.enabled = false}}});
  rig.tap = [](Transit& packet) {
    packet.lost = packet.is(Opcode::kExpTid) && packet.get<bth::Sequence>() == 0;
  };
  rig.post({.size = 16384});
  rig.run(20ms);
  EXPECT_EQ(rig.sent(Opcode::kNak).size(), 254U);
  rig.tap = [](Transit&) {};
  rig.run();
  EXPECT_TRUE(rig.finished());
  EXPECT_EQ(rig[0].count("err_chk_gen_send"), 1U);
}

// WK-5 and WK-21. A packet of the transfer from node 0 to node 1 comes as node 2's instead.
TEST(EdgeRules, ATokenOrDescriptorServesOnlyThePeerThatItWasGivenTo) {
  for (const Opcode opcode :
       {Opcode::kLongCts, Opcode::kLongData, Opcode::kExpTid, Opcode::kExpTidCompletion}) {
    Rig rig({.host = {.expected_tid = opcode != Opcode::kLongData}, .nodes = 3});
    const std::uint32_t dst = opcode == Opcode::kLongData || opcode == Opcode::kExpTid ? 1 : 0;
    rig.post({.size = 1, .src = 2, .dst = dst});
    rig.run();
    const std::uint32_t connidx = rig.sent(Opcode::kTiny).at(0).get<field::ConnIdx>();
    bool is_forged = false;
    rig.tap = [&](Transit& packet) {
      if (!packet.is(opcode) || (is_sequenced(opcode) && std::exchange(is_forged, true))) return;
      packet.header.set<field::ConnIdx>(connidx);
      if (is_sequenced(opcode)) packet.header.set<bth::Psn>(packet.get<bth::Flow>() == kPioFlow);
    };
    rig.post({.size = 100'000});
    rig.run(1ms);
    if (is_sequenced(opcode)) {
      EXPECT_EQ(rig[dst].count("malformed_packets"), 1U) << static_cast<int>(opcode);
      rig.run(10s);
      EXPECT_TRUE(rig.finished()) << "the true copy still finds its request waiting";
    } else {
      EXPECT_EQ(rig[dst].count("tid_windows_recv"), 0U);
    }
  }
}

// WK-31.
TEST(EdgeRules, NoWindowIsGrantedForUnderEightBytesOrForDataThatCameInTheRts) {
  Rig rig({.host = {.eager_limit_bytes = 0}});
  for (const std::size_t size : {5, 7, 100}) {
    rig.post({.size = size, .recv_offset = 1, .mode = SendMode::kSynchronous});
  }
  rig.run(1s);
  EXPECT_TRUE(rig.finished());
  EXPECT_THAT(rig.sent(Opcode::kExpTid), IsEmpty());
}

}  // namespace
}  // namespace hfisim::psm
