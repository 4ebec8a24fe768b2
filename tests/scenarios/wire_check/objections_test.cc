// Each rule objects to an edit of an exchange that real libpsm2 made.
#include <functional>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "hfisim/base/errors.h"
#include "tests/scenarios/wire_check/exchange.h"

namespace hfisim::wire_check {
namespace {

using enum Opcode;
using Payload = Le32<kHeaderBytes>;
using GrantEntryCount = Le16<kHeaderBytes + 2>;
using GrantWindowOffset = Le32<kHeaderBytes + 8>;
using SdIndex = Le32<44>;

constexpr std::uint32_t in_generation(std::uint32_t generation, std::uint32_t sequence) {
  return generation << 11 | sequence;
}

struct Case {
  std::string name;
  std::string scenario;
  std::function<void(Exchange&)> edit;
  std::string rule;
  std::string words;
};

void PrintTo(const Case& broken, std::ostream* out) { *out << broken.name; }  // NOLINT

class Objects : public testing::TestWithParam<Case> {};

TEST_P(Objects, To) {
  Exchange exchange(GetParam().scenario);
  GetParam().edit(exchange);
  const std::string verdict = exchange.verdict();
  EXPECT_THAT(verdict, testing::StartsWith(GetParam().rule + ": packet "));
  EXPECT_THAT(verdict, testing::HasSubstr(GetParam().words));
}

std::string name_of_case(const testing::TestParamInfo<Case>& info) { return info.param.name; }

std::vector<Case> form_cases() {
  return {
      {"ACutHeader", "tiny", [](Exchange& x) { x.at(kTiny).bytes.resize(52); }, "HDR-1",
       "has 52 bytes"},
      {"AnotherKdethVersion", "tiny", [](Exchange& x) { x.at(kTiny).set<kdeth::KVer>(2); }, "HDR-1",
       "version 2"},
      {"ALengthThatTheLrhDenies", "short", [](Exchange& x) { x.at(kShort).add<lrh::PktLen>(1); },
       "HDR-2", "68 bytes with its ICRC, but its LRH says 72"},
      {"AFlowThatDoesNotExist", "tiny", [](Exchange& x) { x.at(kErrChk).set<bth::Flow>(2); },
       "HDR-4", "on flow 2"},
      {"AnExpectedAck", "tiny", [](Exchange& x) { x.at(kAck).set<kdeth::TidCtrl>(1); }, "HDR-6",
       "TIDCTRL 1"},
      {"AReservedOpcode", "tiny", [](Exchange& x) { x.at(kAck).set<bth::Opcode>(0xD5); }, "HDR-9",
       "0xd5"},
      {"AnAckWithAPayload", "tiny", [](Exchange& x) { x.at(kAck).resize_payload(4); }, "HDR-9",
       "may have none"},
      {"ALongTiny", "tiny", [](Exchange& x) { x.at(kTiny).set<field::TinyLength>(9); }, "MQ-7",
       "claims 9 bytes"},
      {"AShortThatLacksBytes", "short", [](Exchange& x) { x.at(kShort, 1).resize_payload(60); },
       "MQ-9", "60 bytes of payload for a message of 64"},
      {"AnRtsWithPartOfItsMessage", "sync",
       [](Exchange& x) { x.at(kLongRts, 1).resize_payload(4096); }, "MQ-14", "4096 bytes"},
      {"AFragmentPastTheEnd", "eager_pio",
       [](Exchange& x) { x.at(kEager, 3).resize_payload(6212); }, "MQ-13",
       "byte 16388 of a message of 16384"},
      {"AShortConnect", "tiny", [](Exchange& x) { x.at(kConnectReply).resize_payload(16); },
       "CON-4", "needs 160"},
      {"ALongDisconnect", "tiny", [](Exchange& x) { x.at(kDisconnectReply).resize_payload(160); },
       "CON-4", "not 16"},
      {"AnotherConnidx", "tiny", [](Exchange& x) { x.at(kTiny).set<field::ConnIdx>(7); }, "CON-2",
       "connidx 7"},
  };
}
INSTANTIATE_TEST_SUITE_P(Form, Objects, testing::ValuesIn(form_cases()), name_of_case);

/// The last fragment of 40001 bytes, with three of padding, is lost and sent again.
Step& resend_odd_tail(Exchange& x) {
  x.erase_after(x.at(kAck, 1));
  x.at(kEager, 5).drop();
  x.at(kAck, 1).set<field::Ack>(5).set<bth::Opcode>(0xCA);
  x.insert_after(x.at(kEager, 5), x.at(kEager, 5).copy());  // as if the eager buffers were full
  x.steps.push_back(x.at(kEager, 5).repeat());
  return x.steps.back();
}

std::vector<Case> go_back_n_cases() {
  return {
      {"AnAckForWhatNeverArrived", "short", [](Exchange& x) { x.at(kShort, 2).drop(); }, "GBN-14",
       "all before PSN 4, but 2 never arrived"},
      {"AnAckForADamagedPacket", "short",
       [](Exchange& x) { x.at(kShort, 3).passed = Condition::kDamaged; }, "GBN-14",
       "3 never arrived"},
      {"AnAckForWhatWasNeverSent", "short", [](Exchange& x) { x.at(kAck).add<field::Ack>(1); },
       "GBN-14", "4 was never sent"},
      {"AnAckOnTheOtherFlow", "short", [](Exchange& x) { x.at(kAck).set<bth::Flow>(1); }, "GBN-14",
       "0 was never sent"},
      {"AnAckBeforeTheFirstPsn", "short", [](Exchange& x) { x.at(kAck).add<field::Ack>(-5); },
       "GBN-14", "the flow starts at 0"},
      {"APiggybackedAckForWhatNeverArrived", "sync", [](Exchange& x) { x.at(kLongRts, 1).drop(); },
       "GBN-7", "all before PSN 2, but 1 never arrived"},
      {"ANakPastTheGap", "loss_short_middle", [](Exchange& x) { x.at(kNak).set<field::Ack>(2); },
       "GBN-18", "1 never arrived"},
      {"ANakForWhatWasNeverSent", "short", [](Exchange& x) { x.at(kAck).set<bth::Opcode>(0xCA); },
       "GBN-10", "asks for PSN 4"},
      {"ANakWhoseProbeWasLost", "loss_short_last", [](Exchange& x) { x.at(kErrChk).drop(); },
       "GBN-10", "asks for PSN 0"},
      {"ASecondNakForOneGap", "loss_eager",
       [](Exchange& x) { x.insert_after(x.at(kNak), x.at(kNak).repeat()); }, "GBN-12",
       "asks for PSN 2 again"},
      {"TwoNaksForOneProbe", "loss_short_last",
       [](Exchange& x) { x.insert_after(x.at(kNak), x.at(kNak).repeat()); }, "GBN-12",
       "asks for PSN 0 again"},
      {"AnotherFirstPsn", "tiny", [](Exchange& x) { x.options.initial_psn = {5, 5}; }, "GBN-7",
       "the flow starts at 5"},
      {"AFirstPacketWithALaterPsn", "tiny", [](Exchange& x) { x.erase(x.at(kTiny)); }, "GBN-1",
       "has PSN 1, but the flow starts at 0"},
      {"ASkippedPsn", "tiny", [](Exchange& x) { x.erase(x.at(kTiny, 1)); }, "GBN-3",
       "has PSN 2, but 1 was never sent"},
      {"AResendOnATimeout", "loss_short_last", [](Exchange& x) { x.at(kNak).drop(); }, "ERR-1",
       "resends PSN 0"},
      {"TwoResendsForOneNak", "loss_short_last",
       [](Exchange& x) { x.insert_after(x.at(kShort, 1), x.at(kShort, 1).repeat()); }, "ERR-1",
       "resends PSN 0"},
      {"AResendFromTooEarly", "loss_eager",
       [](Exchange& x) { x.insert_after(x.at(kNak), x.at(kEager, 1).repeat()); }, "GBN-18",
       "at PSN 1, but the NAK asked for 2"},
      {"AResendFromTooLate", "loss_eager", [](Exchange& x) { x.erase(x.at(kEager, 6)); }, "GBN-18",
       "at PSN 3, but the NAK asked for 2"},
      {"ASelectiveResend", "loss_eager", [](Exchange& x) { x.erase(x.at(kEager, 7)); }, "GBN-19",
       "has left out 3"},
      {"AResendWithAnotherTag", "loss_short_middle",
       [](Exchange& x) { x.at(kShort, 4).add<Le32<36>>(1); }, "GBN-3", "another header"},
      {"AResendFromTheWrongOffset", "loss_eager",
       [](Exchange& x) { x.at(kEager, 6).set<field::MessageOffset>(0); }, "GBN-21",
       "from offset 0, but it was 10240 bytes from offset 20480"},
      {"AnOverlapThatIsNotAtTheEnd", "loss_eager",
       [](Exchange& x) { x.at(kEager, 6).add<field::MessageOffset>(-3); }, "GBN-21",
       "from offset 20477"},
      {"AResendFromTheWrongSource", "loss_eager",
       [](Exchange& x) { x.at(kEager, 6).set<Payload>(x.at(kEager).get<Payload>()); }, "GBN-21",
       "other data at offset 20480"},
      {"AnOddTailRoundedDown", "eager_sdma",
       [](Exchange& x) { resend_odd_tail(x).resize_payload(9280); }, "GBN-22", "as 9280 bytes"},
      {"AnOverlapOfTheWrongSize", "eager_sdma",
       [](Exchange& x) { resend_odd_tail(x).add<field::MessageOffset>(-1); }, "GBN-22",
       "from offset 30719"},
      {"AnOverlapWhoseSourceStayed", "eager_sdma",
       [](Exchange& x) { resend_odd_tail(x).add<field::MessageOffset>(-3); }, "GBN-21",
       "other data"},
      {"AHoleBetweenFragments", "rendezvous_no_tid",
       [](Exchange& x) { x.at(kLongData, 2).add<field::MessageOffset>(4); }, "MQ-10",
       "byte 20484, but the fragment before it ended at 20480"},
      {"APacketBeyondTheCredits", "short", [](Exchange& x) { x.options.flow_credits = {3, 64}; },
       "GBN-4", "has PSN 3, but its sender has 3 credits"},
      {"ADmaBlockBeyondTheCredits", "eager_sdma",
       [](Exchange& x) {
         x.options.flow_credits = {2, 64};
         x.at(kAck).drop();
       },
       "GBN-4", "has PSN 2"},
  };
}
INSTANTIATE_TEST_SUITE_P(GoBackN, Objects, testing::ValuesIn(go_back_n_cases()), name_of_case);

std::vector<Case> grant_cases() {
  return {
      {"AGrantCutShort", "loss_cts", [](Exchange& x) { x.at(kLongCts).set<GrantEntryCount>(2); },
       "TID-6", "a grant of 2 entries"},
      {"AGrantWithTooFewEntries", "rendezvous",
       [](Exchange& x) { x.at(kLongCts).set<GrantEntryCount>(1); }, "TID-6", "hold 65536"},
      {"AGrantPastTheMessage", "loss_cts",
       [](Exchange& x) { x.at(kLongCts).set<GrantWindowOffset>(4); }, "TID-4", "byte 65540"},
      {"AGrantOfNoTidflow", "loss_cts", [](Exchange& x) { x.at(kLongCts).set<field::RdIndex>(32); },
       "TID-1", "tidflow 32"},
      {"AGrantOfABusyTidflow", "rendezvous",
       [](Exchange& x) { x.at(kLongCts, 1).set<field::RdIndex>(0); }, "TID-1", "not complete"},
      {"AGrantOfTheIdleGeneration", "loss_cts",
       [](Exchange& x) { x.at(kLongCts).set<field::GrantStart>(in_generation(0xFFFFF, 0)); },
       "TID-2", "idle flow"},
      {"DataWithoutAGrant", "rendezvous", [](Exchange& x) { x.at(kExpTid).set<bth::Flow>(9); },
       "TID-9", "tidflow 9 with reuse count 0, which was not granted"},
      {"DataWhoseGrantWasLost", "loss_cts", [](Exchange& x) { x.at(kLongCts, 1).drop(); }, "TID-9",
       "grant never arrived"},
      {"TwoDescriptorsForOneGrant", "rendezvous",
       [](Exchange& x) { x.at(kExpTid, 1).set<SdIndex>(1); }, "TID-9", "send descriptor"},
      {"DataForAnotherTid", "rendezvous", [](Exchange& x) { x.at(kExpTid, 1).set<kdeth::Tid>(1); },
       "TID-12", "at TID 1, TIDCTRL 3, offset 10240, but the grant has it at TID 0"},
      {"DataForTheOtherHalfOfAPair", "loss_cts",
       [](Exchange& x) { x.at(kExpTid).set<kdeth::TidCtrl>(2); }, "TID-12", "TIDCTRL 2"},
      {"DataBeyondTheWindow", "rendezvous_unaligned",
       [](Exchange& x) { x.at(kExpTid, 9).resize_payload(5188); }, "TID-11",
       "byte 97304 of a window of 97300"},
      {"DataAcrossTwoEntries", "rendezvous_unaligned",
       [](Exchange& x) { x.at(kExpTid, 19).resize_payload(6208); }, "TID-11",
       "64 bytes past the end of TID 1"},
  };
}
INSTANTIATE_TEST_SUITE_P(Grant, Objects, testing::ValuesIn(grant_cases()), name_of_case);

// In loss_tid_middle, EXPTID 3 is lost, and EXPTID 13 starts generation 1 at sequence 3.
std::vector<Case> tidflow_cases() {
  return {
      {"ASkippedSequence", "rendezvous", [](Exchange& x) { x.erase(x.at(kExpTid, 2)); }, "TID-9",
       "has sequence 3, but 2 was due"},
      {"AHoleInAWindow", "rendezvous",
       [](Exchange& x) { x.at(kExpTid, 1).add<field::ExpOffset>(64); }, "TID-12",
       "byte 10304 of its window, but 10240 was due"},
      {"ASuppressedLastHeader", "rendezvous",
       [](Exchange& x) { x.at(kExpTid, 12).set<kdeth::Sh>(1); }, "TID-14", "sequence 12"},
      {"ABlockBeyondTheCredits", "loss_cts",
       [](Exchange& x) {
         x.options.flow_credits = {4, 64};
         x.at(kExpTid, 3).set<bth::AckRequest>(1);
       },
       "GBN-4", "has sequence 4"},
      {"AnAckForWhatNeverArrived", "loss_tid_middle",
       [](Exchange& x) { x.at(kNak).set<field::Ack>(13).set<bth::Opcode>(0xC9); }, "TID-19",
       "sequence 13 of tidflow 0, but 3 never arrived"},
      {"ANakPastTheGap", "loss_tid_middle",
       [](Exchange& x) { x.at(kNak).add<field::Ack>(1).add<field::Restart>(1); }, "TID-21",
       "3 never arrived"},
      {"ANakWithTwoSequences", "loss_tid_middle",
       [](Exchange& x) { x.at(kNak).add<field::Restart>(1); }, "TID-22", "restarts it at 4"},
      {"ANakThatKeepsTheGeneration", "loss_tid_middle",
       [](Exchange& x) { x.at(kNak).set<field::Restart>(3); }, "TID-22", "same generation"},
      {"ANakWithTheIdleGeneration", "loss_tid_middle",
       [](Exchange& x) { x.at(kNak).set<field::Restart>(in_generation(0xFFFFF, 3)); }, "TID-2",
       "idle flow"},
      {"ASecondNakForOneGap", "loss_tid_middle",
       [](Exchange& x) { x.insert_after(x.at(kNak), x.at(kNak).repeat()); }, "TID-22",
       "asks for sequence 3 of tidflow 0 again"},
      {"ASecondGenerationForOneGap", "loss_tid_nak",
       [](Exchange& x) { x.at(kNak, 1).set<field::Restart>(in_generation(2, 5)); }, "TID-22",
       "in generation 2, before 1 was ever used"},
      {"AnOldGenerationAfterTheNew", "loss_tid_middle",
       [](Exchange& x) { x.at(kExpTid, 14).set<bth::Generation>(0); }, "TID-29",
       "has generation 0, but its sender was already at 1"},
      {"ARestartInTheOldGeneration", "loss_tid_middle",
       [](Exchange& x) { x.at(kExpTid, 13).set<bth::Generation>(0); }, "TID-29",
       "the NAK gave it generation 1"},
      {"AGenerationWhoseNakWasLost", "loss_tid_middle", [](Exchange& x) { x.at(kNak).drop(); },
       "TID-27", "never arrived"},
      {"AResendThatNobodyAskedFor", "rendezvous",
       [](Exchange& x) { x.insert_after(x.at(kExpTid, 5), x.at(kExpTid, 4).repeat()); }, "ERR-1",
       "resends sequence 4"},
      {"ARestartFromTooLate", "loss_tid_middle", [](Exchange& x) { x.erase(x.at(kExpTid, 13)); },
       "TID-27", "at sequence 4, but the NAK asked for 3"},
      {"ARestartFromTooEarly", "loss_tid_middle",
       [](Exchange& x) {
         x.insert_after(x.at(kNak), x.at(kExpTid, 2).repeat().set<bth::Generation>(1));
       },
       "TID-27", "at sequence 2, but the NAK asked for 3"},
      {"ARestartFromTheWrongByte", "loss_tid_middle",
       [](Exchange& x) { x.at(kExpTid, 13).set<field::ExpOffset>(0); }, "TID-28",
       "from offset 0, but it was 10240 bytes from offset 30720"},
      {"ARestartFromTheWrongSource", "loss_tid_middle",
       [](Exchange& x) { x.at(kExpTid, 13).set<Payload>(x.at(kExpTid).get<Payload>()); }, "TID-28",
       "other data"},
      {"ARestartWithTheWrongOffsetUnit", "loss_tid_middle",
       [](Exchange& x) { x.at(kExpTid, 13).set<kdeth::Om>(1); }, "TID-12",
       "offset 491520, but the grant has it at TID 0, TIDCTRL 3, offset 30720"},
      {"ACompletionOverALostPacket", "rendezvous", [](Exchange& x) { x.at(kExpTid, 4).drop(); },
       "TID-20", "sequence 4 never arrived"},
      {"ACompletionBeforeTheData", "loss_cts", [](Exchange& x) { x.erase(x.at(kExpTid, 6)); },
       "TID-20", "only 61440 of its 65536 bytes"},
      {"TwoCompletionsOfOneWindow", "rendezvous",
       [](Exchange& x) { x.at(kExpTidCompletion, 1).set<SdIndex>(0xFF); }, "TID-20",
       "any open window"},
  };
}
INSTANTIATE_TEST_SUITE_P(Tidflow, Objects, testing::ValuesIn(tidflow_cases()), name_of_case);

/// Turns extended PSNs off, and sets one bit above the 24 in a field of one packet.
template <class F>
std::function<void(Exchange&)> widen(Opcode opcode, std::size_t nth = 0, int bit = 24) {
  return [=](Exchange& x) {
    x.options.extended_psn = false;
    x.at(opcode, nth).add<F>(std::int64_t{1} << bit);
  };
}

std::vector<Case> width_cases() {
  return {
      {"AWidePsn", "tiny", widen<bth::Psn>(kTiny), "GBN-1",
       "has PSN 16777216, which does not fit in 24 bits"},
      {"APsnWithItsTopBit", "tiny", widen<bth::Psn>(kTiny, 0, 30), "GBN-1", "has PSN 1073741824"},
      {"AWideResend", "loss_eager", widen<bth::Psn>(kEager, 6), "GBN-1", "has PSN 16777218"},
      {"AWideProbe", "loss_short_last", widen<bth::Psn>(kErrChk), "GBN-1", "has PSN 16777216"},
      {"AWideAck", "short", widen<field::Ack>(kAck), "GBN-1", "all before PSN 16777220"},
      {"AWideNak", "loss_eager", widen<field::Ack>(kNak), "GBN-1", "all before PSN 16777218"},
      {"AWidePiggybackedAck", "tiny", widen<field::Ack>(kTiny), "GBN-1", "all before PSN 16777216"},
      {"AWideGrant", "loss_tid_middle", widen<field::GrantStart>(kLongCts), "TID-2",
       "gives out generation 8192, which does not fit in 13 bits"},
      {"WideTidflowData", "loss_tid_middle", widen<bth::Psn>(kExpTid, 1), "TID-2",
       "has generation 8192"},
      {"AWideTidflowProbe", "loss_tid_last", widen<bth::Psn>(kErrChkGen), "TID-2",
       "has generation 8192"},
      {"AWideTidflowAck", "loss_tid_middle",
       [](Exchange& x) {
         widen<field::Ack>(kNak)(x);
         x.at(kNak).set<bth::Opcode>(0xC9);
       },
       "TID-2", "answers generation 8192"},
      {"AWideTidflowNak", "loss_tid_middle", widen<field::Ack>(kNak), "TID-2",
       "answers generation 8192"},
      {"AWideRestart", "loss_tid_middle", widen<field::Restart>(kNak), "TID-2",
       "gives out generation 8193"},
      {"AWideCompletion", "loss_tid_middle", widen<field::WindowEnd>(kExpTidCompletion), "TID-2",
       "completes generation 8193"},
  };
}
INSTANTIATE_TEST_SUITE_P(Width, Objects, testing::ValuesIn(width_cases()), name_of_case);

TEST(Objection, IsAWireFailureThatNamesThePacket) {
  Exchange exchange("eager_sdma");
  exchange.at(kEager, 1).drop();
  try {
    (void)exchange.play();
    FAIL() << "accepted";
  } catch (const CheckFailure& failure) {
    EXPECT_STREQ(failure.check(), "wire");
    EXPECT_STREQ(failure.what(),
                 "GBN-14: packet 11, ACK from node 1 to node 0 on flow 1, acknowledges all before "
                 "PSN 2, but 1 never arrived");
  }
}

TEST(Objection, SparesAnOddTailThatOverlapsOrIsPadded) {
  Exchange exchange("eager_sdma");
  Step& resend = resend_odd_tail(exchange);
  EXPECT_EQ(exchange.verdict(), "accepted");
  resend.add<field::MessageOffset>(-3);
  resend.bytes.insert(resend.bytes.begin() + kHeaderBytes, 3, 0);
  resend.resize_payload(9284);
  EXPECT_EQ(exchange.verdict(), "accepted");
}

}  // namespace
}  // namespace hfisim::wire_check
