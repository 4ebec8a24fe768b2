// What an application sees: every path, matching, order, bad packets, and connections.
#include <gmock/gmock.h>

#include "hfisim/base/layout/rhf.h"
#include "hfisim/host/psm/connect_payload.h"
#include "hfisim/host/psm/protocol.h"
#include "tests/host/psm/rig.h"

namespace hfisim::psm {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Messages, EachSizeTakesItsPathAndACleanRunTellsNoStory) {
  const std::vector<std::pair<std::size_t, const char*>> paths{
      {0, "tiny_send"},      {8, "tiny_send"},          {9, "short_send"},
      {8192, "short_send"},  {8193, "eager_send"},      {16385, "eager_send"},
      {64000, "eager_send"}, {64001, "rendezvous_send"}};
  for (const auto& [size, counter] : paths) {
    Rig rig;
    rig.post({.size = size});
    rig.run();
    EXPECT_TRUE(rig.finished());
    EXPECT_EQ(rig[0].count(counter), 1U) << size;
    EXPECT_EQ(rig.log.front().get<bth::Flow>(), size > 16384 && size <= 64000 ? 1U : 0U);
    EXPECT_THAT(rig[0].story, IsEmpty());
    EXPECT_THAT(rig[1].story, IsEmpty());
  }
}

TEST(Messages, TruncationFillsTheBufferOnEveryPathExpectedOrNot) {
  for (const bool expected_tid : {true, false}) {
    Rig rig({.host = {.expected_tid = expected_tid}});
    for (const std::size_t size : {5, 100, 10001, 40001, 200'003}) {
      for (const std::size_t room : {std::size_t{0}, std::size_t{3}, size / 2, size - 1}) {
        for (const SendMode mode : {SendMode::kStandard, SendMode::kSynchronous}) {
          const Message message{.size = size, .recv_size = room, .mode = mode};
          rig.post(message);
          Transfer& late = rig.prepare(message);
          rig.post_send(late);
          rig.run();
          rig.post_receive(late);
        }
      }
    }
    rig.run();
    EXPECT_TRUE(rig.finished());
  }
}

TEST(Messages, ASynchronousSendWaitsForItsReceive) {
  Rig rig;
  Transfer& transfer = rig.prepare({.size = 4, .mode = SendMode::kSynchronous});
  rig.post_send(transfer);
  rig.run();
  EXPECT_FALSE(transfer.send);
  EXPECT_THAT(rig[0].endpoint->inspect().awaited(), ElementsAre("a CTS from node 1"));
  EXPECT_THAT(rig[1].endpoint->inspect().held(), ElementsAre("1 undelivered message"));
  rig.post_receive(transfer);
  rig.run();
  EXPECT_TRUE(rig.finished());
}

TEST(Messages, ATinySendCompletesWhenItGetsABlock) {
  Rig rig({.host = {.blocks = 1}});
  EXPECT_TRUE(rig.post({.size = 8}).send);
  EXPECT_FALSE(rig.post({.size = 8}).send);
  rig.run(1ms);
  EXPECT_TRUE(rig.finished());
}

TEST(Messages, ASmallMessageThatOvertakesALargeOneIsMatchedAfterIt) {
  Rig rig;
  rig.post({.size = 40000});
  rig.post({.size = 1});
  rig.run();
  EXPECT_TRUE(rig.finished());
  EXPECT_EQ(rig[1].count("held_messages"), 1U);
}

TEST(Messages, AReceiveMayMatchAnEagerMessageThatIsStillArriving) {
  Rig rig;
  rig.drop(Opcode::kEager, 5);
  Transfer& transfer = rig.prepare({.size = 40001, .segments = 3});
  rig.post_send(transfer);
  rig.run(1ms);
  rig.post_receive(transfer);
  EXPECT_FALSE(transfer.receive);
  rig.run();
  EXPECT_TRUE(rig.finished());
}

TEST(Messages, AStalledFragmentOutlivesAWrapOfTheMessageSequence) {
  Rig rig({.host = {.max_ack_timeout = 100s}});
  rig.drop(Opcode::kEager, 5);
  rig.post({.size = 40000});
  rig.run(1ms);
  std::array<std::uint8_t, 1> byte{};
  const std::array<ConstBytes, 1> from{byte};
  const std::array<Bytes, 1> to{byte};
  int completions = 0;
  for (int count = 0; count < 66000; ++count) {
    rig[1].endpoint->receive({.buffers = to}, rig.now);
    rig[0].endpoint->send({.peer = 1, .buffers = from}, rig.now);
    while (rig.deliver_next(1ms)) {
    }
    for (const std::uint32_t node : {0, 1}) {
      rig[node].endpoint->progress(rig.now);
      while (rig[node].endpoint->next_completion()) ++completions;
    }
    rig.log.clear();
  }
  EXPECT_EQ(completions, 2 * 66000);
  rig.run();
  EXPECT_TRUE(rig.finished());
}

TEST(Messages, WildcardsAndMasksTakeTheOldestThatFits) {
  Rig rig({.nodes = 3});
  Transfer& first = rig.prepare({.size = 10, .src = 2, .tag = 0x1'0000'0011});
  Transfer& second = rig.prepare({.size = 20, .src = 0, .tag = 0x2'0000'0012});
  Transfer& third = rig.prepare({.size = 30, .src = 2, .tag = 0x2'0000'0023});
  for (Transfer& transfer : rig.transfers) rig.post_send(transfer);
  rig.run();
  rig.post_receive(third, 2, {.tag = 0x2'0000'0000, .mask = 0xF'0000'0000});
  rig.post_receive(first, kAnyPeer, {.tag = 0x10, .mask = 0xF0});
  rig.post_receive(second, kAnyPeer, {.mask = 0});
  EXPECT_TRUE(rig.finished());
}

TEST(BadPackets, Rhf2Row1AnEagerOverflowDrawsOneNakWithBecn) {
  Rig rig({.nic = {.mtu_bytes = 4096, .eager_buffers = 8, .eager_buffer_bytes = 4 * kKiB}});
  rig[1].stalled = true;
  for (int count = 0; count < 10; ++count) rig.post({.size = 4096});
  rig.run(1ms);
  rig[1].stalled = false;
  rig.run();
  EXPECT_TRUE(rig.finished());
  EXPECT_GE(rig[1].count("hdr_overflow"), 2U);
  EXPECT_EQ(rig[1].count("congestion_pkts"), 1U);
  EXPECT_EQ(rig[1].count("egr_overflow"), 1U);
  ASSERT_EQ(rig.sent(Opcode::kNak).size(), 1U);
  EXPECT_EQ(rig.sent(Opcode::kNak)[0].get<bth::Becn>(), 1U);
}

/// A SHORT that node 1 would accept next. The real one was lost.
class NextPacket : public testing::Test {
 protected:
  NextPacket() {
    rig.drop(Opcode::kShort, 1);
    rig.post({.size = 100});
    packet = rig.log.at(0);
  }

  void expect_counted_and_dropped(const Transit& bad, std::string_view counter) {
    const std::uint64_t before = rig[1].count(counter);
    rig.deliver(bad);
    rig.run(10us);
    EXPECT_EQ(rig[1].count(counter), before + 1) << counter;
    EXPECT_EQ(rig.log.size(), 1U) << counter;
    EXPECT_FALSE(rig.transfers[0].receive) << counter;
  }

  template <class F>
  [[nodiscard]] Transit with(std::uint64_t value) const {
    Transit changed = packet;
    changed.header.set<F>(value);
    return changed;
  }

  void TearDown() override {
    rig.run();
    EXPECT_TRUE(rig.finished());
  }

  Rig rig;
  Transit packet;
};

TEST_F(NextPacket, Rhf2Row5EachDataErrorOnAnEagerPacketIsCountedAndSilent) {
  const std::vector<std::pair<LinkStatus, const char*>> errors{
      {{.icrc_error = true}, "num_icrc_err"},   {{.ecc_error = true}, "num_ecc_err"},
      {{.dc_error = true}, "num_dc_err"},       {{.dc_uncorrectable = true}, "num_dcunc_err"},
      {{.received_bytes = 100}, "num_len_err"}, {{.received_bytes = 40}, "num_khdrlen_err"}};
  for (const auto& [link, counter] : errors) {
    packet.link = link;
    expect_counted_and_dropped(packet, counter);
  }
}

TEST_F(NextPacket, Rhf2Row6AnyOtherErrorBitDropsThePacket) {
  rig.deliver(packet);
  const ConstBytes queue = rig[1].port.mappings().header_queue;
  // The third entry, after the request and the reply of connecting.
  auto* flags = const_cast<std::uint8_t*>(&queue[3 * 128 - rhf::kBytes]);
  ASSERT_EQ(rhf::PktLen::get(load<std::uint64_t>(flags)), 40U);
  store<std::uint64_t>(flags, load<std::uint64_t>(flags) | Field<62, 1>::kMask);
  rig.run(10us);
  EXPECT_FALSE(rig.transfers[0].receive);
  EXPECT_EQ(rig.log.size(), 1U);
}

TEST_F(NextPacket, OneThatMakesNoSenseUsesUpNoPsn) {
  expect_counted_and_dropped(with<field::ConnIdx>(packet.get<field::ConnIdx>() + 1),
                             "stray_packets");
  expect_counted_and_dropped(with<bth::Opcode>(0xC0), "unknown_packets");
  expect_counted_and_dropped(with<bth::Flow>(2), "malformed_packets");
  expect_counted_and_dropped(with<field::MessageLength>(200), "malformed_packets");
  expect_counted_and_dropped(with<field::MsgSeq>(65535), "malformed_packets");
  for (const std::uint32_t opcode : {0xC1, 0xC5, 0xC6, 0xC7, 0xCE, 0xD0}) {
    expect_counted_and_dropped(with<bth::Opcode>(opcode), "malformed_packets");
  }
}

TEST(BadPackets, AHandMadePacketIsAddressedAsFarAsItHasFields) {
  Rig rig;
  Transit packet;
  packet.header.set<lrh::Lnh>(2).set<bth::QpPrefix>(0x80).set<kdeth::KVer>(1).set_payload_bytes(0);
  packet.header.set<bth::Opcode>(0xDF);
  rig[0].endpoint->inspect().address_packet(1, packet.header.bytes);
  rig.deliver(packet);
  rig.run();
  EXPECT_EQ(rig[1].count("unknown_packets"), 1U);
  std::vector<std::uint8_t> runt(5);
  rig[0].endpoint->inspect().address_packet(1, runt);
  EXPECT_THAT(runt, ElementsAre(0, 0, 0, 2, 0));
}

/// Node 0 has connected to node 1, which has only answered.
class Con9 : public testing::Test {
 protected:
  Con9() {
    rig.connect(0, 1);
    rig.run();
    request = rig.log.at(0);
    reply = rig.log.at(1);
  }

  /// What is sent in answer to the packet.
  std::vector<Transit> answers(const Transit& packet) {
    rig.log.clear();
    rig.deliver(packet);
    rig.run(100us);
    return rig.log;
  }

  template <class F>
  static Transit with(Transit packet, std::uint64_t value) {
    F::set(packet.payload.data(), value);
    return packet;
  }

  Rig rig{{.connect = false}};
  Transit request;
  Transit reply;
};

TEST_F(Con9, ARequestWithOurOwnEpidOrImpossibleValuesIsDropped) {
  EXPECT_THAT(answers(with<Le16<10>>(request, 2)), IsEmpty());
  EXPECT_THAT(answers(with<Le16<0>>(request, 0)), IsEmpty());
  EXPECT_THAT(answers(with<Le16<20>>(request, 0)), IsEmpty());
  EXPECT_EQ(rig[1].count("malformed_packets"), 3U);
}

TEST_F(Con9, ARepeatedRequestOrReplyResetsNoFlow) {
  rig.connect(1, 0);
  rig.run();
  rig.post({.size = 100});
  rig.run();
  EXPECT_EQ(answers(request).at(0).payload, reply.payload);
  EXPECT_THAT(answers(reply), IsEmpty());
  rig.post({.size = 100});
  rig.run();
  EXPECT_TRUE(rig.finished());
}

TEST_F(Con9, ARequestWithAnotherKeyIsDropped) {
  EXPECT_THAT(answers(with<Le32<24>>(request, 1)), IsEmpty());
}

TEST_F(Con9, ARefusedRequestIsAnsweredAndLeavesNoState) {
  const Transit stranger = with<Le16<10>>(request, 9);
  EXPECT_EQ(Le16<16>::get(answers(with<Le16<2>>(stranger, 0x0301)).at(0).payload.data()), 46U);
  EXPECT_EQ(Le16<16>::get(answers(with<Le16<18>>(stranger, 1)).at(0).payload.data()), 47U);
  EXPECT_EQ(Le16<16>::get(answers(with<Le32<24>>(stranger, 1)).at(0).payload.data()), 0U);
}

TEST_F(Con9, AReplyCountsOnlyWithOurKeyAndItsResultGoesToTheCaller) {
  rig.tap = [](Transit& packet) { packet.lost = packet.is(Opcode::kConnectReply); };
  const std::optional<Completion>& connected = rig.connect(1, 0);
  rig.run(100us);
  const Transit lost = rig.log.back();
  answers(with<Le32<24>>(lost, 1));
  EXPECT_FALSE(connected);
  answers(with<Le16<16>>(lost, kWrongPKey));
  EXPECT_EQ(status(connected), Status::kDenied);
}

TEST_F(Con9, ADisconnectIsAnsweredWithOrWithoutARecordAndALateRequestRevivesNone) {
  const std::optional<Completion>& gone = rig.disconnect(0, 1);
  rig.run();
  EXPECT_EQ(status(gone), Status::kOk);
  const Transit late_reply = rig.log.back();
  const Transit again = answers(rig.sent(Opcode::kDisconnectRequest).at(0)).at(0);
  EXPECT_TRUE(again.is(Opcode::kDisconnectReply));
  EXPECT_EQ(again.get<field::ConnIdx>(), 0U);
  EXPECT_THAT(answers(request), IsEmpty());
  EXPECT_THAT(answers(late_reply), IsEmpty());
  EXPECT_TRUE(rig.clean());
}

TEST(Connections, DisconnectWaitsForAcknowledgementsAndAReconnectStartsAfresh) {
  Rig rig;
  for (int round = 0; round < 2; ++round) {
    rig.log.clear();
    rig.drop(Opcode::kTiny, 1);
    rig.post({.size = 1});
    const Transit old = rig.log.at(0);
    EXPECT_EQ(old.get<bth::Psn>(), 0U);
    rig.disconnect(0, 1);
    rig.disconnect(1, 0);
    rig.run();
    rig.connect(0, 1);
    rig.connect(1, 0);
    rig.run();
    rig.deliver(old);
    rig.run();
    EXPECT_TRUE(rig.finished());
  }
  EXPECT_EQ(rig[1].count("stray_packets"), 2U);
}

TEST(Connections, ASilentPeerFailsAllThatNamesItAndNothingElse) {
  Rig rig({.host = {.retry_limit = 3}, .nodes = 3});
  rig.tap = [](Transit& packet) { packet.lost = packet.is(Opcode::kExpTid); };
  Transfer& inbound = rig.post({.size = 200'000, .src = 1, .dst = 0});
  Transfer& outbound = rig.post({.size = 200'000});
  rig.run(1ms);
  rig.tap = [](Transit& packet) {
    packet.lost = packet.from() == 1 || packet.get<lrh::Dlid>() == 2;
  };
  Transfer& unmatched = rig.prepare({.size = 1, .src = 1, .dst = 0});
  rig.post_receive(unmatched);
  Transfer& elsewhere = rig.post({.size = 200'000, .dst = 2});
  rig.run();
  for (const auto& completion :
       {inbound.send, inbound.receive, outbound.send, outbound.receive, unmatched.receive}) {
    EXPECT_EQ(status(completion), Status::kUnreachable);
  }
  EXPECT_TRUE(elsewhere.arrived());
  const Transfer& later = rig.post({.size = 1});
  EXPECT_EQ(status(later.send), Status::kUnreachable);
  EXPECT_EQ(status(later.receive), Status::kUnreachable);
  EXPECT_EQ(status(rig.disconnect(0, 1)), Status::kUnreachable);
  EXPECT_TRUE(rig.clean());
}

TEST(Connections, AFailedSendKeepsItsBufferUntilDmaHasLetGo) {
  Rig rig({.host = {.retry_limit = 3}});
  rig.tap = [](Transit& packet) { packet.lost = true; };
  rig[0].port.sdma_stalled = true;
  const Transfer& by_dma = rig.post({.size = 40000});
  const Transfer& by_pio = rig.post({.size = 100});
  rig.run();
  EXPECT_EQ(rig[0].count("err_chk_send"), 3U);
  EXPECT_EQ(status(by_pio.send), Status::kUnreachable);
  EXPECT_FALSE(by_dma.send);
  rig[0].port.sdma_stalled = false;
  rig.run();
  EXPECT_EQ(status(by_dma.send), Status::kUnreachable);
}

TEST(Connections, ConnectAndDisconnectGiveUp) {
  Rig rig({.host = {.retry_limit = 3}, .nodes = 3, .connect = false});
  rig.connect(0, 1);
  rig.run();
  rig.tap = [](Transit& packet) { packet.lost = true; };
  const auto& connected = rig.connect(0, 2);
  const auto& disconnected = rig.disconnect(0, 1);
  rig.run(1900ms);
  EXPECT_FALSE(connected || disconnected);
  rig.run(200ms);
  EXPECT_EQ(status(connected), Status::kUnreachable);
  EXPECT_EQ(status(disconnected), Status::kUnreachable);
  EXPECT_TRUE(rig.clean());
}

TEST(Registration, ANewEndpointHasTheZeroCounters) {
  Rig rig({.connect = false});
  const std::unique_ptr<Endpoint> endpoint =
      protocol().make_builder()->build({.hfi = &rig[0].port, .events = &rig[0]});
  EXPECT_EQ(endpoint->inspect().counters(), protocol().zero_counters());
  EXPECT_FALSE(endpoint->deadline());
}

}  // namespace
}  // namespace hfisim::psm
