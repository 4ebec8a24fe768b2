// The optional interfaces: probing, cancelling, blocking sends and active messages.
#include <gmock/gmock.h>

#include "hfisim/base/errors.h"
#include "tests/host/psm/rig.h"

namespace hfisim::psm {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;

std::optional<Sighting> peek(Rig& rig, TagFilter filter = {}, PeerId peer = kAnyPeer) {
  return rig[1].endpoint->probing()->peek(peer, filter, {}, rig.now);
}

std::optional<Sighting> claim(Rig& rig, TagFilter filter = {}) {
  return rig[1].endpoint->probing()->claim(kAnyPeer, filter, {}, rig.now);
}

TEST(Probe, ShowsTheOldestThatFitsAndSendsNothing) {
  Rig rig({.nodes = 3});
  rig.post_send(rig.prepare({.size = 200'000, .tag = 0x11}));
  rig.run(1ms);
  rig.post_send(rig.prepare({.size = 5, .src = 2, .tag = 0x12}));
  rig.run(1ms);
  rig.log.clear();
  for (int look = 0; look < 2; ++look) {
    const Sighting seen = peek(rig, {.tag = 0x10, .mask = 0xF0}).value();
    EXPECT_THAT((std::array<std::uint64_t, 3>{seen.peer, seen.tag, seen.message_bytes}),
                ElementsAre(0, 0x11, 200'000));
  }
  EXPECT_EQ(peek(rig, {.mask = 0}, 2).value().tag, 0x12U);
  EXPECT_FALSE(peek(rig, {.tag = 0x12}, 0));
  EXPECT_EQ(peek(rig, {.mask = 0}, 9).value().status, Status::kUnreachable)
      << "there is no such peer";
  rig.run(1ms);
  EXPECT_THAT(rig.log, IsEmpty());
}

TEST(Probe, CannotSeeAMessageThatOvertookAnother) {
  Rig rig;
  rig[0].port.sdma_stalled = true;
  rig.post_send(rig.prepare({.size = 40000, .tag = 1}));
  rig.post_send(rig.prepare({.size = 1, .tag = 2}));
  rig.run(1ms);
  EXPECT_FALSE(peek(rig, {.mask = 0}));
  rig[0].port.sdma_stalled = false;
  rig.run();
  EXPECT_TRUE(peek(rig, {.tag = 2}));
}

TEST(Claim, HidesTheMessageAndDeliversItWholeOrTruncatedOnEveryPath) {
  for (const bool expected_tid : {true, false}) {
    Rig rig({.host = {.expected_tid = expected_tid}});
    for (const std::size_t size : {0, 5, 100, 10001, 40001, 200'003}) {
      for (const std::size_t room : {size, size / 2}) {
        Transfer& first = rig.prepare({.size = size, .recv_size = room, .segments = 2});
        rig.post_send(first);
        rig.run();
        const Sighting claimed = claim(rig).value();
        EXPECT_FALSE(peek(rig));
        rig.post({.size = 9});
        rig.run();
        rig.post_claimed(first, claimed.claim);
      }
    }
    rig.run();
    EXPECT_TRUE(rig.finished());
  }
}

TEST(Claim, TakesAMessageThatIsStillArriving) {
  Rig rig;
  rig.drop(Opcode::kEager, 5);
  Transfer& transfer = rig.prepare({.size = 40001});
  rig.post_send(transfer);
  rig.run(1ms);
  const std::uint64_t claimed = claim(rig).value().claim;
  rig.post_claimed(transfer, claimed);
  EXPECT_FALSE(transfer.receive);
  Transfer& again = rig.prepare({.size = 40001});
  rig.post_claimed(again, claimed);
  EXPECT_EQ(status(again.receive), Status::kUnreachable) << "a claim serves once";
  rig.run();
  EXPECT_TRUE(transfer.arrived());
}

TEST(Probe, ThatNamesAPeerWhichHasGoneSaysSoOnceItsMessagesAreTaken) {
  for (const bool dies : {false, true}) {
    Rig rig({.host = {.retry_limit = 2}});
    Transfer& transfer = rig.prepare({.size = 100});
    rig.post_send(transfer);
    rig.run();
    rig.tap = [&](Transit& packet) { packet.lost = dies; };
    rig.disconnect(0, 1);
    rig.disconnect(1, 0);
    rig.run();
    EXPECT_EQ(peek(rig, {}, 0).value().status, dies ? Status::kUnreachable : Status::kOk);
    rig.post_receive(transfer);
    const Sighting gone = rig[1].endpoint->probing()->claim(0, {}, {}, rig.now).value();
    EXPECT_EQ(gone.status, Status::kUnreachable);
    EXPECT_EQ(gone.peer, 0U);
    EXPECT_FALSE(peek(rig)) << "another peer may yet send";
  }
}

TEST(Claim, OutlivesADisconnectButNotADeadPeer) {
  for (const bool dies : {false, true}) {
    Rig rig({.host = {.retry_limit = 2}});
    Transfer& transfer = rig.prepare({.size = 100});
    rig.post_send(transfer);
    rig.run();
    const std::uint64_t claimed = claim(rig).value().claim;
    rig.tap = [&](Transit& packet) { packet.lost = dies; };
    rig.disconnect(0, 1);
    rig.disconnect(1, 0);
    rig.run();
    rig.post_claimed(transfer, claimed);
    EXPECT_EQ(status(transfer.receive), dies ? Status::kUnreachable : Status::kOk);
    EXPECT_TRUE(rig.clean());
  }
}

TEST(Cancel, TakesBackOnlyTheNamedReceiveAndOnlyUntilItHasMatched) {
  for (const PeerId source : {PeerId{0}, kAnyPeer}) {
    Rig rig;
    Transfer& first = rig.prepare({.size = 200'000});
    Transfer& second = rig.prepare({.size = 10});
    Transfer& third = rig.prepare({.size = 20});
    for (Transfer& transfer : rig.transfers) rig.post_receive(transfer, source, {});
    rig.cancel_receive(second, source, {});
    EXPECT_EQ(status(second.receive), Status::kCancelled);
    rig.cancel_receive(second, source, {});
    rig.post_send(first);
    rig.run(3us);
    ASSERT_EQ(rig[1].count("rx_user_num"), 1U);
    rig.cancel_receive(first, source, {});
    EXPECT_FALSE(first.receive);
    rig.post_send(third);
    rig.run();
    EXPECT_TRUE(first.arrived());
    EXPECT_TRUE(third.arrived());
    EXPECT_TRUE(rig.clean());
  }
}

TEST(BlockingSend, StaysOnPioForLongerAndSaysSoInItsRts) {
  Rig rig;
  for (const std::size_t size : {34000, 34001}) rig.post({.size = size, .blocking = true});
  for (const bool blocking : {true, false}) rig.post({.size = 100'000, .blocking = blocking});
  rig.run();
  EXPECT_TRUE(rig.finished());
  for (const Transit& packet : rig.sent(Opcode::kEager)) {
    EXPECT_EQ(packet.by_dma, packet.get<field::MessageLength>() == 34001);
  }
  EXPECT_THAT(each<field::Flags>(rig.sent(Opcode::kLongRts)), ElementsAre(1, 0));
}

TEST(BlockingSend, CompletesAtOnceWhileItFitsAFreeBounceBuffer) {
  Rig rig({.nic = {.mtu_bytes = 10240}, .host = {.bounce_buffers = 2}});
  EXPECT_FALSE(rig.post({.size = 8196, .blocking = true}).send);
  EXPECT_TRUE(rig.post({.size = 8192, .blocking = true}).send);
  rig.post({.size = 1});
  EXPECT_TRUE(rig.post({.size = 101, .blocking = true}).send);
  rig.post({.size = 1});
  EXPECT_FALSE(rig.post({.size = 101, .blocking = true}).send);
  rig.run();
  EXPECT_TRUE(rig.post({.size = 101, .blocking = true}).send);
  rig.run();
  EXPECT_TRUE(rig.finished());
  EXPECT_THAT(each<bth::AckRequest>(rig.sent(Opcode::kTiny)), ElementsAre(0, 1)) << "GBN-6";
}

TEST(ActiveMessage, IsLaidOutAsWorkedByHand) {
  Rig rig;
  rig.request(0, 1, {7, {0x1122'3344'5566'7788}, {0xA1, 0xA2, 0xA3}});
  rig.request(0, 1, {8, {}, std::vector<std::uint8_t>(16, 0xB1)}, true);
  rig.request(0, 1, {9, {1, 2, 3}, {0xC1}});
  rig.request(0, 1, {10, {4}, {}});
  EXPECT_THAT(each<bth::Opcode>(rig.log), ElementsAre(0xD2, 0xD3, 0xD2, 0xD2));
  EXPECT_THAT(each<kdeth::Word>(rig.log),
              ElementsAre(0x4000'0000, 0x4000'0001, 0x4000'0002, 0x4000'0003));
  EXPECT_THAT(each<field::Flags>(rig.log), ElementsAre(4, 4, 0, 0));
  EXPECT_THAT(each<Le32<36>>(rig.log), ElementsAre(0x0713, 0x0800, 0x0933, 0x0A10));
  EXPECT_THAT(each<Le32<40>>(rig.log), ElementsAre(0x5566'7788, 0xB1B1'B1B1, 1, 4));
  EXPECT_THAT(each<Le32<44>>(rig.log), ElementsAre(0x1122'3344, 0xB1B1'B1B1, 0, 0));
  EXPECT_THAT(each<Le32<48>>(rig.log), ElementsAre(0xA3'A2A1, 0xB1B1'B1B1, 2, 0));
  EXPECT_THAT(each<lrh::PktLen>(rig.log), ElementsAre(15, 15, 18, 15));
  EXPECT_THAT(rig.log[2].payload, ElementsAre(3, 0, 0, 0, 0, 0, 0, 0, 0xC1, 0, 0, 0));
}

TEST(ActiveMessage, OfEveryShapeIsEchoedOnceAndInOrderUnderLoss) {
  for (const SendEngine engine : {SendEngine::kAuto, SendEngine::kDma}) {
    Rig rig({.host = {.send_engine = engine, .checksum = engine == SendEngine::kDma}});
    rig.drop(Opcode::kAmRequest, 5);
    rig.drop(Opcode::kAmReply, 9);
    const std::size_t most = rig[0].endpoint->active_messages()->max_active_bytes(1);
    EXPECT_EQ(most, engine == SendEngine::kDma ? 8064U : 8128U);
    std::vector<Letter> letters;
    for (std::size_t arguments = 0; arguments <= kMaxActiveArguments; ++arguments) {
      for (const std::size_t size : {0UL, 1UL, 7UL, 8UL, 9UL, 15UL, 16UL, 17UL, 18UL, most}) {
        rig.request(0, 1, letters.emplace_back(Letter::numbered(letters.size(), arguments, size)),
                    true);
      }
    }
    rig.run();
    EXPECT_EQ(rig[1].requests[0], letters);
    EXPECT_EQ(rig[0].replies[1], letters);
    EXPECT_TRUE(rig.clean());
  }
}

TEST(ActiveMessage, CompletesOnItsAckOrIsRefusedIfItFitsNoPacket) {
  Rig rig;
  EXPECT_THROW(rig.request(0, 1, Letter::numbered(0, 11, 0)), InputError);
  EXPECT_THROW(rig.request(0, 1, Letter::numbered(0, 0, 8129)), InputError);
  const auto& sent = rig.request(0, 1, Letter::numbered(0, 2, 5));
  EXPECT_FALSE(sent);
  rig.run(1ms);
  EXPECT_EQ(sent.value().length_bytes, 5U);
  EXPECT_TRUE(rig.clean());
}

TEST(ActiveMessage, ThatIsEarlyIsHeldAndOneThatIsStaleIsAcknowledgedAndDropped) {
  Rig rig;
  rig.tap = [](Transit& packet) { packet.lost = true; };
  const std::vector<Letter> letters{Letter::numbered(1, 3, 30), Letter::numbered(2, 3, 30)};
  for (const Letter& letter : letters) rig.request(0, 1, letter);
  Transit by_other_flow = rig.log.at(1);
  by_other_flow.header.set<bth::Flow>(kDmaFlow).set<bth::Psn>(0);
  rig.deliver(by_other_flow);
  rig.run(1ms);
  EXPECT_THAT(rig[1].requests[0], IsEmpty());
  EXPECT_THAT(rig[1].endpoint->inspect().held(), ElementsAre("1 active message"));
  rig.tap = [](Transit&) {};
  rig.run();
  EXPECT_EQ(rig[1].requests[0], letters);
  EXPECT_EQ(rig[1].count("duplicate_packets"), 1U);
  EXPECT_TRUE(rig.clean());
}

TEST(ActiveMessage, WhoseCountsContradictItsPacketUsesUpNoPsn) {
  Rig rig;
  rig.drop(Opcode::kAmRequestNoReply, 1);
  rig.request(0, 1, Letter::numbered(1, 3, 4));
  // Too many arguments; more than the payload holds; too much padding; tiny, but with a payload.
  for (const auto& [word, flags] : {std::pair{0xB0, 0}, {0x40, 0}, {0x34, 0}, {0x01, 4}}) {
    Transit bad = rig.log.at(0);
    bad.header.set<Le32<36>>(word).set<field::Flags>(flags);
    rig.deliver(bad);
  }
  rig.run();
  EXPECT_EQ(rig[1].count("malformed_packets"), 4U);
  EXPECT_THAT(rig[1].requests[0], ElementsAre(Letter::numbered(1, 3, 4)));
}

TEST(ActiveMessage, IsRefusedWhileNoReplyCouldBeSentAndFloodsBothWaysStillEnd) {
  Rig rig({.host = {.active_slots = 3}, .per_node = [](std::uint32_t node, RigConfig& own) {
             if (node == 0) own.host.active_slots = 1024;
           }});
  for (std::size_t number = 0; number < 20; ++number) {
    rig.request(0, 1, Letter::numbered(number, 1, 1), true);
  }
  rig.run();
  EXPECT_GE(rig[1].count("refused_packets"), 1U);
  EXPECT_EQ(rig[0].replies[1].size(), 20U);

  Rig both({.per_node = [](std::uint32_t node, RigConfig& own) {
    own.host.active_slots = node == 0 ? 60 : 3;
  }});
  both.drop(Opcode::kAmReply, 3);
  for (std::size_t number = 0; number < 200; ++number) {
    both.request(number % 2, 1 - number % 2, Letter::numbered(number, 1, 1), true);
  }
  both.run();
  EXPECT_EQ(both[0].replies[1], both[1].requests[0]);
  EXPECT_EQ(both[1].replies[0].size(), 100U);
  EXPECT_TRUE(both.clean());
}

TEST(ActiveMessage, ToADeadPeerFailsWhereverItWaits) {
  Rig rig({.host = {.retry_limit = 2, .blocks = 1, .active_slots = 6}});
  rig.tap = [](Transit& packet) { packet.lost = true; };
  const std::array results{&rig.request(0, 1, {}), &rig.request(0, 1, {}), &rig.request(0, 1, {})};
  rig.run();
  for (const auto* result : results) EXPECT_EQ(status(*result), Status::kUnreachable);
  EXPECT_EQ(status(rig.request(0, 1, {})), Status::kUnreachable);
  EXPECT_TRUE(rig.clean());
}

TEST(SendEngines, EachAloneCarriesEveryPacketWhateverThePeerUses) {
  Rig rig({.connect = false, .per_node = [](std::uint32_t node, RigConfig& own) {
             own.host.send_engine = node == 0 ? SendEngine::kDma : SendEngine::kPio;
           }});
  rig.connect(0, 1);
  rig.connect(1, 0);
  rig.run();
  for (const std::uint32_t src : {0, 1}) {
    for (const std::size_t size : {0, 3, 101, 20001, 200'001}) {
      rig.drop(size > 64000 ? Opcode::kExpTid : Opcode::kEager, 2);
      rig.post({.size = size, .src = src, .dst = 1 - src});
      rig.post({.size = size, .src = src, .dst = 1 - src, .mode = SendMode::kSynchronous});
      rig.run();
    }
  }
  EXPECT_TRUE(rig.finished());
  for (const Transit& packet : rig.log) {
    ASSERT_EQ(packet.by_dma, packet.from() == 0);
    const Opcode opcode = opcode_of(packet.header);
    if (is_sequenced(opcode) || is_connection(opcode)) {
      ASSERT_EQ(packet.get<bth::Flow>(), 1 - packet.from());
    }
  }
  EXPECT_THROW(Rig({.nic = {.sdma = false}, .host = {.send_engine = SendEngine::kDma}}),
               InputError);
}

TEST(Grants, GoToTheOldestReceiveOrToEachInTurn) {
  for (const bool interleave : {false, true}) {
    Rig rig({.host = {.tidflows = 1, .interleave_grants = interleave}});
    for (int count = 0; count < 2; ++count) rig.post({.size = 384 * kKiB});
    rig.run();
    EXPECT_TRUE(rig.finished());
    const std::vector<Transit> grants = rig.sent(Opcode::kLongCts);
    EXPECT_THAT(each<Le32<44>>(grants), Each(0U)) << "one tidflow serves them all";
    EXPECT_EQ(each<field::SendToken>(grants),
              (interleave ? std::vector<std::uint32_t>{0, 0, 1, 0, 1, 1}
                          : std::vector<std::uint32_t>{0, 0, 0, 1, 1, 1}));
  }
}

TEST(Grants, WithOneWindowPerPeerABusyPeerHoldsUpNoOther) {
  Rig rig({.host = {.one_window_per_peer = true}, .nodes = 3});
  bool loses_data = true;
  rig.tap = [&](Transit& packet) { packet.lost = loses_data && packet.is(Opcode::kExpTid); };
  for (const std::uint32_t src : {0, 0, 2}) rig.post({.size = 384 * kKiB, .src = src});
  rig.run(1ms);
  EXPECT_THAT(each<lrh::Dlid>(rig.sent(Opcode::kLongCts)), testing::UnorderedElementsAre(1, 3));
  loses_data = false;
  rig.run();
  EXPECT_TRUE(rig.finished());
  EXPECT_THAT(each<Le32<44>>(rig.sent(Opcode::kLongCts)), Each(testing::Lt(2U)));
}

}  // namespace
}  // namespace hfisim::psm
