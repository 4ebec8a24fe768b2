// What the checker must let pass, and what it measures.
#include <string>

#include <gmock/gmock.h>

#include "hfisim/base/errors.h"
#include "hfisim/base/random.h"
#include "tests/scenarios/wire_check/exchange.h"

namespace hfisim::wire_check {
namespace {

using enum Opcode;
using std::chrono::microseconds;
using testing::StartsWith;
using AnnouncedConnIdx = Le32<kHeaderBytes + 4>;

bool is_tid_answer(const Step& step) {
  return step.psm().is_answer() && step.psm().flow() == kTidControlFlow;
}

/// Starts every flow at `psn`, and every window at `sequence` of the last generation.
void move_starts(Exchange& exchange, bool extended, std::uint32_t psn, std::uint32_t sequence) {
  const std::uint32_t mask = extended ? 0x7FFFFFFF : 0xFFFFFF;
  const std::uint32_t idle = mask >> 11;
  const auto flat = [&](std::uint32_t old) { return (old + psn) & mask; };
  // The first restart takes the generation past the one that is skipped.
  const auto split = [&](std::uint32_t old) {
    return ((old >> 11) + idle - 1) % idle << 11 | ((old + sequence) & 0x7FF);
  };
  for (Step& step : exchange.steps) {
    const PsmPacket packet = step.psm();
    const std::uint32_t own = step.get<bth::Psn>();
    const std::uint32_t ack = step.get<field::Ack>();
    if (packet.is_sequenced() || packet.opcode() == kErrChk) step.set<bth::Psn>(flat(own));
    if (packet.opcode() == kExpTid || packet.opcode() == kErrChkGen) step.set<bth::Psn>(split(own));
    if (packet.is_grant()) step.set<field::GrantStart>(split(step.get<field::GrantStart>()));
    if (packet.opcode() == kExpTidCompletion) {
      step.set<field::WindowEnd>(split(step.get<field::WindowEnd>()));
    }
    if (is_tid_answer(step)) {
      step.set<field::Ack>(split(ack)).set<field::Restart>(split(step.get<field::Restart>()));
    } else if (packet.is_sequenced() || packet.is_answer()) {
      step.set<field::Ack>(flat(ack));
    }
  }
  exchange.options.extended_psn = extended;
  exchange.options.initial_psn = {psn, psn};
}

class Captured : public testing::TestWithParam<std::string> {};

TEST_P(Captured, IsAcceptedWithNothingExcused) {
  const Exchange exchange(GetParam());
  const Tally tally = exchange.play()->tally();
  EXPECT_EQ(tally.sent, exchange.steps.size());
  EXPECT_EQ(tally.excused, 0);
}

TEST_P(Captured, IsAcceptedAcrossEveryWrapWhetherOrNotTheStartIsKnown) {
  for (const bool extended : {true, false}) {
    for (std::uint32_t before_wrap = 1; before_wrap <= 6; ++before_wrap) {
      Exchange exchange(GetParam());
      move_starts(exchange, extended, 0x80000000 - before_wrap, 2048 - before_wrap);
      EXPECT_EQ(exchange.play()->tally().excused, 0);
      exchange.options.initial_psn.clear();
      exchange.options.flow_credits.clear();
      EXPECT_EQ(exchange.play()->tally().excused, 0);
    }
  }
}

TEST_P(Captured, IsAcceptedWithItsJunkWhenPsnsHave24Bits) {  // HDR-5, HDR-7
  Exchange exchange(GetParam());
  exchange.options.extended_psn = false;
  for (Step& step : exchange.steps) step.set<Le32<32, 31, 1>>(1);
  EXPECT_EQ(exchange.play()->tally().excused, 0);
}

TEST_P(Captured, IsAcceptedWithChecksums) {
  Exchange exchange(GetParam());
  for (Step& step : exchange.steps) {
    if (step.psm().opcode() == kExpTid || step.psm().flow() == kDmaFlow) continue;
    step.resize_payload(step.psm().length() + kChecksumBytes).set<field::HasChecksum>(1);
  }
  EXPECT_EQ(exchange.verdict(), "accepted");
}

TEST_P(Captured, IsAcceptedWithALateCopyOfEveryPacket) {
  for (const std::size_t lag : {0U, 1U, 5U, 30U}) {
    const Exchange exchange(GetParam());
    const auto checker = make_psm_checker(exchange.options);
    for (std::size_t at = 0; at < exchange.steps.size(); ++at) {
      play_step(exchange.steps[at], *checker);
      if (at >= lag) play_step(exchange.steps[at - lag].copy(), *checker);
    }
    EXPECT_EQ(checker->tally().excused, 0);
  }
}

TEST_P(Captured, DrawsNothingButWireFailuresWhenMutated) {
  RandomStream random(1, GetParam());
  const Exchange exchange(GetParam());
  for (int round = 0; round < 150; ++round) {
    const auto checker = make_psm_checker(exchange.options);
    for (Step step : exchange.steps) {
      if (random.below(10) == 0) step = exchange.steps[random.below(exchange.steps.size())];
      if (random.below(10) == 0) {
        const std::size_t at = random.below(std::min<std::size_t>(step.bytes.size(), 88));
        step.bytes[at] ^= static_cast<std::uint8_t>(1U << random.below(8));
      }
      if (random.below(40) == 0) step.bytes.resize(random.below(100));
      if (random.below(40) == 0) step.passed = static_cast<Condition>(random.below(3));
      if (random.below(40) == 0) step.dst = static_cast<std::uint32_t>(random.below(3)) - 1;
      if (random.below(10) == 0) step.rule = random.below(3);
      step.sent = random.below(40) != 0;
      try {
        play_step(step, *checker);
      } catch (const CheckFailure& failure) {
        ASSERT_STREQ(failure.check(), "wire");
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Libpsm2, Captured, testing::ValuesIn(Exchange::scenarios()),
                         [](const auto& scenario) { return scenario.param; });

TEST(Capture, HasAllItsScenarios) { EXPECT_EQ(Exchange::scenarios().size(), 17); }

TEST(Accepts, ASecondNakAfterAProbe) {
  Exchange x("loss_short_middle");
  Step probe = x.at(kShort, 3).repeat().resize_payload(0).set<bth::Opcode>(0xCC);
  x.insert_after(x.at(kNak), x.at(kNak).repeat());
  x.insert_after(x.at(kNak).drop(), probe);
  EXPECT_EQ(x.verdict(), "accepted");
}

TEST(Accepts, ANakForAPacketThatWasPassed) {  // its payload was lost to a full eager ring
  Exchange x("loss_short_last");
  x.at(kShort).passed = Condition::kIntact;
  x.erase(x.at(kErrChk));
  EXPECT_EQ(x.verdict(), "accepted");
}

TEST(Accepts, ANakThatNamesTheNextGapBecauseTheFirstClosedInTime) {
  Exchange x("loss_short_middle");
  x.insert_after(x.at(kShort, 2), x.at(kShort, 1).copy());
  x.at(kNak).set<field::Ack>(2);
  x.erase_after(x.at(kNak));
  x.steps.push_back(x.at(kNak).repeat());
  EXPECT_EQ(x.verdict(), "accepted");
  x.steps.push_back(x.at(kNak).repeat());
  EXPECT_THAT(x.verdict(), StartsWith("GBN-12"));
}

TEST(Accepts, AGrantThatIsRefusedAgainAndAgain) {  // TID-37
  Exchange x("loss_cts");
  for (int round = 0; round < 5; ++round) {
    x.insert_after(x.at(kLongCts, 1), x.at(kLongCts, 1).repeat());
    x.insert_after(x.at(kLongCts, 1), x.at(kNak).repeat());
  }
  EXPECT_EQ(x.verdict(), "accepted");
}

TEST(Accepts, AnUnmaskedStepBackOnlyOverAGrantThatWasPassed) {  // WK-3
  Exchange x("loss_cts");
  move_starts(x, false, 0xFFFFFF, 0);
  x.erase_after(x.at(kLongCts, 1));
  x.steps.push_back(x.at(kNak).repeat().set<field::Ack>(0x7FFFFFFF));
  x.steps.push_back(x.steps.back().repeat().set<bth::Opcode>(0xC9));
  EXPECT_EQ(x.verdict(), "accepted");
  x.steps.back().set<field::Ack>(0x1FFFFFF);
  EXPECT_THAT(x.verdict(), StartsWith("GBN-1:"));
  x.steps.pop_back();
  x.at(kLongCts, 1).drop();
  EXPECT_THAT(x.verdict(), StartsWith("GBN-1:"));
}

TEST(Accepts, ANakForADamagedLastPacket) {
  Exchange x("loss_tid_last");
  x.at(kExpTid, 12).passed = Condition::kDamaged;
  x.erase(x.at(kErrChkGen));
  EXPECT_EQ(x.verdict(), "accepted");
}

TEST(Accepts, PacketsThatWereQueuedWhenTheNakCame) {
  for (const auto& [scenario, opcode] :
       {std::pair{"loss_tid_middle", kExpTid}, std::pair{"loss_eager", kEager}}) {
    Exchange x(scenario);
    const Step nak = x.at(kNak);
    x.erase(x.at(kNak));
    x.insert_after(x.at(opcode, 4), nak);
    EXPECT_EQ(x.verdict(), "accepted");
  }
}

TEST(Accepts, AResendThatAnAckCutsShort) {
  Exchange x("loss_short_middle");
  x.insert_after(x.at(kNak), x.at(kAck).repeat().set<field::Ack>(3));
  x.insert_after(x.at(kNak), x.at(kShort, 2).copy());
  x.insert_after(x.at(kNak), x.at(kShort, 1).copy());
  x.erase(x.at(kShort, 7));
  EXPECT_EQ(x.verdict(), "accepted");
}

TEST(Accepts, AWholeDmaBlockOnOneCredit) {
  Exchange x("eager_sdma");
  x.options.flow_credits = {1, 1};
  EXPECT_EQ(x.verdict(), "accepted");
}

TEST(Accepts, AProbeForPsnsNeverSent) {  // WK-13
  Exchange x("loss_ack");
  x.at(kErrChk).add<bth::Psn>(5);
  x.at(kAck, 1).set<bth::Opcode>(0xCA);
  EXPECT_EQ(x.verdict(), "accepted");
}

TEST(Accepts, ActiveMessagesAndCongestionMarks) {
  Exchange x("loss_short_middle");
  x.insert_after(x.at(kNak), x.at(kNak).repeat().set<bth::Opcode>(0xCB).set<bth::Becn>(1));
  for (Step& step : x.steps) {
    if (step.psm().opcode() != kShort) continue;
    step.set<bth::Opcode>(0xD2 + step.get<bth::Psn>() % 3);
    if (step.passed) step.alter<bth::Fecn>(1, Condition::kIntact);
  }
  EXPECT_EQ(x.play()->tally().excused, 0);
}

TEST(Accepts, DataThatWasQueuedWhenItsWindowFinished) {
  Exchange x("loss_tid_middle");
  x.insert_after(x.at(kExpTidCompletion), x.at(kExpTid, 22).repeat());
  EXPECT_EQ(x.play()->tally().excused, 1);
}

TEST(Accepts, AnotherProtocolBetweenNodesThatNeverConnected) {
  Exchange x("tiny");
  Step other = x.at(kTiny).repeat().set<bth::Opcode>(0xE0);
  other.dst = 0xFFFFFFFF;
  x.insert_after(x.at(kTiny), other);
  EXPECT_EQ(x.play()->tally().excused, 1);
}

// Every scenario of the capture has connidx values of its own.
TEST(Reconnecting, StartsAfreshAndIgnoresTheOldConnection) {
  Exchange old("short");
  Exchange x("loss_short_middle");
  x.insert_after(x.at(kShort), old.at(kShort, 1).copy());
  x.insert_after(x.at(kShort), old.at(kAck).repeat());
  x.steps.insert(x.steps.begin(), old.steps.begin(), old.steps.end());
  EXPECT_EQ(x.play()->tally().excused, 1);
  x.at(kNak).set<field::Ack>(2);
  EXPECT_THAT(x.verdict(), StartsWith("GBN-18"));
}

TEST(Reconnecting, UnderTheOldConnidxIsExcused) {
  const Exchange x("short");
  const auto checker = x.play();
  x.play(*checker);
  EXPECT_EQ(checker->tally().excused, 5);
}

TEST(Tampering, ExcusesTheFlowThatItHits) {
  Exchange x("short");
  x.insert_after(x.at(kShort, 1), x.at(kShort, 1).forgery());
  x.at(kShort, 1).drop();
  EXPECT_EQ(x.verdict(), "accepted");
  x.at(kAck).set<bth::Flow>(1);
  EXPECT_THAT(x.verdict(), StartsWith("GBN-14"));
}

TEST(Tampering, WithAnAckExcusesItsSender) {
  Exchange x("loss_short_middle");
  x.at(kNak).alter<field::Ack>(2, Condition::kTampered);
  x.erase(x.at(kShort, 4));
  EXPECT_EQ(x.verdict(), "accepted");
}

TEST(Tampering, WithAGrantExcusesTheWindowsAlone) {
  Exchange x("loss_tid_middle");
  x.at(kLongCts).alter<Le32<kHeaderBytes + 4>>(64, Condition::kTampered);
  x.at(kExpTid).add<kdeth::Offset>(16);
  EXPECT_EQ(x.verdict(), "accepted");
  x.at(kAck).add<field::Ack>(1);
  EXPECT_THAT(x.verdict(), StartsWith("GBN-14"));
}

TEST(Tampering, WithATidflowExcusesItWhoeverIsNamed) {
  Exchange x("rendezvous");
  x.insert_after(x.at(kExpTid, 4), x.at(kExpTid, 4).forgery().set<field::ConnIdx>(7));
  x.at(kExpTid, 4).drop();
  EXPECT_EQ(x.verdict(), "accepted");
  x.at(kExpTid, 20).drop();
  EXPECT_THAT(x.verdict(), StartsWith("TID-20"));
}

TEST(Tampering, WithAProbeExcusesTheEchoOfItsWideGeneration) {
  Exchange x("loss_tid_last");
  x.options.extended_psn = false;
  x.at(kErrChkGen).alter<bth::Generation>(0x2000, Condition::kTampered);
  x.at(kNak).add<field::Ack>(1 << 24);
  EXPECT_EQ(x.verdict(), "accepted");
}

TEST(Tampering, FollowsTheConnidxRatherThanTheSource) {
  Exchange x("short");
  Step forgery = x.at(kShort, 1).forgery();
  forgery.src = 2;
  x.insert_after(x.at(kShort, 1).drop(), forgery);
  EXPECT_EQ(x.verdict(), "accepted");
}

TEST(Tampering, WithAConnectExcusesTheConnection) {
  Exchange x("short");
  x.at(kConnectRequest).alter<AnnouncedConnIdx>(7, Condition::kTampered);
  x.at(kAck).set<field::ConnIdx>(7);
  EXPECT_EQ(x.verdict(), "accepted");
}

TEST(Tampering, ExcusesNothingIfItChangesOnlyDataOrMakesAStray) {
  Exchange x("short");
  x.at(kShort).alter<Le32<kHeaderBytes>>(7, Condition::kTampered);
  x.insert_after(x.at(kShort), x.at(kShort).forgery().set<field::ConnIdx>(7));
  x.insert_after(x.at(kShort), x.at(kShort).forgery().set<bth::Opcode>(0xDF));
  EXPECT_EQ(x.play()->tally().excused, 0);
}

TEST(Excusing, ANodeLeavesOthersJudged) {
  Exchange x("short");
  const Step wrong = x.at(kAck).add<field::Ack>(1);
  x.erase_after(x.at(kShort, 3));
  const auto checker = x.play();
  checker->excuse(2);
  EXPECT_THROW(play_step(wrong, *checker), CheckFailure);
  checker->excuse(1);
  EXPECT_NO_THROW(play_step(wrong, *checker));
}

/// "detected after us, recovered after us", with each count.
std::string recovery_of(const Exchange& exchange, std::size_t rule = 0) {
  const Recovery found = exchange.play()->recovery(rule);
  const auto spell = [](std::uint64_t count, std::optional<Duration> time) {
    return std::to_string(count) +
           (time ? " in " + std::to_string(duration_cast<microseconds>(*time).count()) : "");
  };
  return spell(found.detected, found.time_to_detect) + ", " +
         spell(found.recovered, found.time_to_recover);
}

/// From the `us` of three lines of the capture.
std::string once(int hit, int detected, int recovered) {
  return "1 in " + std::to_string(detected - hit) + ", 1 in " + std::to_string(recovered - hit);
}

TEST(Recovery, OfEachLossInTheCapture) {
  EXPECT_EQ(recovery_of(Exchange("loss_short_middle")), once(543, 666, 764));
  EXPECT_EQ(recovery_of(Exchange("loss_short_last")), once(334, 160779, 160913));
  EXPECT_EQ(recovery_of(Exchange("loss_ack")), once(2872, 162735, 162873));
  EXPECT_EQ(recovery_of(Exchange("loss_eager")), once(3187, 3224, 3265));
  EXPECT_EQ(recovery_of(Exchange("loss_cts")), once(2165, 162629, 162757));
  EXPECT_EQ(recovery_of(Exchange("loss_tid_middle")), once(5072, 5392, 5526));
  EXPECT_EQ(recovery_of(Exchange("loss_tid_last")), once(6802, 2091743, 2091836));
  EXPECT_EQ(recovery_of(Exchange("loss_tid_nak"), 0), once(1130, 1417, 2086647));
  EXPECT_EQ(recovery_of(Exchange("loss_tid_nak"), 1), once(1417, 2086346, 2086509));
  EXPECT_EQ(recovery_of(Exchange("loss_tid_nak"), 2), "0, 0");
}

TEST(Recovery, OfALostProbeIsTheNextProbe) {
  Exchange x("loss_ack");
  x.insert_before(x.at(kErrChk), x.at(kErrChk).repeat().drop(1));
  x.at(kErrChk).us = 100000;
  EXPECT_EQ(recovery_of(x, 1), once(100000, 162735, 162735));
  EXPECT_EQ(recovery_of(x, 0), once(2872, 100000, 162873));
}

TEST(Recovery, OfALostAckCanBeTheNextAck) {
  Exchange x("eager_sdma");
  x.at(kAck).drop();
  EXPECT_EQ(recovery_of(x), "0, 1 in 164");
}

TEST(Recovery, OfALostConnectIsItsRepeat) {
  Exchange x("connect_disconnect");
  x.at(kConnectRequest).drop();
  EXPECT_EQ(recovery_of(x), "0, 1 in 3290");
}

TEST(Recovery, CountsEveryHitAndKeepsTheLongestTimes) {
  Exchange x("loss_short_middle");
  x.at(kShort, 2).passed = Condition::kDamaged;
  x.at(kShort, 2).rule = 0;
  EXPECT_EQ(recovery_of(x), "2 in 123, 2 in 221");
}

TEST(Recovery, IsNotNeededForAMarkAnIdleAckOrAHarmlessDelay) {
  Exchange marked("short");
  marked.at(kShort, 1).rule = 0;
  EXPECT_EQ(recovery_of(marked), "0, 0");

  Exchange idle("rendezvous");
  idle.at(kAck, 1).drop();
  EXPECT_EQ(recovery_of(idle), "0, 0");

  Exchange delayed("eager_sdma");
  delayed.insert_after(delayed.at(kEager, 2), delayed.at(kAck).copy());
  delayed.at(kAck).drop();
  EXPECT_EQ(recovery_of(delayed), "0, 0");
}

TEST(Recovery, OfADelayCountsTheNakThatComesAfterThePacket) {
  Exchange x("loss_short_middle");
  x.insert_after(x.at(kShort, 3), x.at(kShort, 1).copy());
  EXPECT_EQ(recovery_of(x), once(543, 666, 764));
}

}  // namespace
}  // namespace hfisim::wire_check
