// Expected receive at the receiver: ERR_CHK_GEN's table, the RHF dispatch, and the races.
#include <gmock/gmock.h>

#include "hfisim/host/psm/grant.h"
#include "tests/host/psm/rig.h"

namespace hfisim::psm {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Answers = std::vector<std::vector<std::uint32_t>>;

constexpr std::uint32_t kAck = 0xC9;
constexpr std::uint32_t kNak = 0xCA;
constexpr std::uint32_t at(std::uint32_t generation, std::uint32_t sequence) {
  return generation << 11 | sequence;
}

/// One window of 16 packets, which the test delivers by hand. The sender hears nothing meanwhile.
/// CCA is off, so that a mark only diverts its packet.
class Window : public testing::Test {
 protected:
  Window() {
    rig.tap = [this](Transit& packet) {
      if (packet.is(Opcode::kExpTid)) packets.push_back(packet);
      packet.lost = packet.is(Opcode::kExpTid) || !packets.empty();
    };
    rig.post({.size = 128 * kKiB - 1, .recv_offset = 1});
    rig.run(1ms);
    rig.log.clear();
  }

  // Whatever a test did, the transfer ends well once the wire works again.
  void TearDown() override {
    rig.tap = [](Transit&) {};
    rig[1].port.during_read = nullptr;
    rig.run();
    EXPECT_TRUE(rig.finished());
  }

  void deliver(std::size_t first, std::size_t end) {
    for (; first < end; ++first) rig.deliver(packets.at(first));
  }

  [[nodiscard]] Transit corrupt(std::size_t sequence) const {
    Transit packet = packets.at(sequence);
    packet.link.icrc_error = true;
    packet.payload[0] ^= 0xFF;
    return packet;
  }

  [[nodiscard]] Transit marked(std::size_t sequence) const {
    Transit packet = packets.at(sequence);
    packet.header.set<bth::Fecn>(1);
    return packet;
  }

  /// The receiver learns the sd id from this packet's header.
  void deliver_unsuppressed(std::size_t sequence) {
    Transit packet = packets.at(sequence);
    packet.header.set<kdeth::Sh>(0);
    rig.deliver(packet);
  }

  void probe(std::uint32_t last_sent, std::uint32_t rd_genc = 0) {
    Transit packet{packets[0].header};
    packet.header.set<bth::Opcode>(0xCD).set<bth::Flow>(2).set<bth::Psn>(last_sent);
    packet.header.set<kdeth::Word>(0x5000'0000).set_payload_bytes(0);
    SecondDescriptor::set(packet.header, FirstDescriptor::get(packets[0].header));
    FirstDescriptor::set(packet.header, {.index = 0, .reuse = rd_genc});
    rig.deliver(packet);
  }

  /// Lets the receiver run. For each tidflow answer: the opcode, dword 32 and dword 52.
  Answers answers() {
    rig.run(100us);
    Answers found;
    for (const Transit& packet : std::exchange(rig.log, {})) {
      if (packet.get<bth::Flow>() != kTidflowControl) continue;
      EXPECT_EQ(FirstDescriptor::get(packet.header), FirstDescriptor::get(packets[0].header));
      found.push_back(
          {packet.get<bth::Opcode>(), packet.get<field::Ack>(), packet.get<field::RestartPsn>()});
    }
    return found;
  }

  std::uint64_t table() { return Field<0, 31>::get(rig[1].port.tidflow_entry(0)); }
  std::uint64_t count(std::string_view counter) { return rig[1].count(counter); }
  bool received() { return rig.transfers[0].receive.has_value(); }

  Rig rig{{.nic = {.mtu_bytes = 8192,
                   .eager_buffers = 8,
                   .eager_buffer_bytes = 8 * kKiB,
                   .page_runs = {32}},
           .host = {.cca = {.enabled = false}}}};
  std::vector<Transit> packets;
};

TEST_F(Window, Tid25Row1AProbeOfAFinishedWindowDrawsNothing) {
  probe(at(0, 15), 7);
  EXPECT_THAT(answers(), IsEmpty());
  deliver(0, 16);
  probe(at(0, 15));
  EXPECT_THAT(answers(), IsEmpty());
  EXPECT_EQ(count("err_chk_gen_recv"), 2U);
}

TEST_F(Window, Tid25Row2AProbeOfAnOldGenerationRepeatsTheNak) {
  deliver(0, 3);
  deliver(4, 5);
  EXPECT_EQ(answers(), (Answers{{kNak, at(0, 3), at(1, 3)}}));
  probe(at(0, 15));
  EXPECT_EQ(answers(), (Answers{{kNak, at(0, 3), at(1, 3)}}));
  EXPECT_EQ(table(), at(1, 3));
}

TEST_F(Window, Tid25Row3AProbeAtOrPastTheTableRestarts) {
  deliver(0, 15);
  probe(at(0, 15));
  EXPECT_EQ(answers(), (Answers{{kNak, at(0, 15), at(1, 15)}}));
  EXPECT_EQ(table(), at(1, 15));
}

TEST_F(Window, Tid25Row4AProbeBehindTheTableDrawsAnAck) {
  deliver(0, 9);
  probe(at(0, 8));
  EXPECT_EQ(answers(), (Answers{{kAck, at(0, 9), 0}}));
  EXPECT_EQ(table(), at(0, 9));
}

TEST_F(Window, AProbeThatTheLastPacketOvertookInTheNicDoesNotLoseIt) {
  deliver(0, 15);
  probe(at(0, 15));
  deliver(15, 16);
  EXPECT_EQ(answers(), (Answers{{kAck, at(0, 16), 0}}));
  EXPECT_TRUE(received());
}

TEST_F(Window, Rhf2Row1ADivertedPacketWithNoEagerBufferRestarts) {
  for (std::size_t sequence = 0; sequence < 8; ++sequence) rig.deliver(marked(sequence));
  const Answers found = answers();
  const auto stored = static_cast<std::uint32_t>(count("diverted_packets"));
  EXPECT_EQ(count("hdr_overflow"), 8 - stored);
  EXPECT_EQ(found, (Answers{{kNak, at(0, stored), at(1, stored)}}));
}

TEST_F(Window, Rhf2Row2AGenerationErrorIsOnlyCountedWhateverElseIsFlagged) {
  Transit stale = corrupt(0);
  stale.header.set<bth::Generation>(9).set<kdeth::Tid>(500);
  rig.deliver(stale);
  EXPECT_THAT(answers(), IsEmpty());
  EXPECT_EQ(count("nGenErr"), 1U);
}

TEST_F(Window, Rhf2Row3ARealGapDrawsOneNak) {
  deliver(0, 3);
  deliver(4, 16);
  EXPECT_EQ(answers(), (Answers{{kNak, at(0, 3), at(1, 3)}}));
  EXPECT_EQ(count("nSeqErr"), 1U);
  EXPECT_FALSE(received());
}

TEST_F(Window, Rhf2Row3AFalseGapAfterADivertedPacketDrawsNone) {
  deliver(0, 3);
  rig.deliver(marked(3));
  deliver(4, 8);
  EXPECT_THAT(answers(), IsEmpty());
  EXPECT_EQ(count("false_seq_errors"), 4U);
  EXPECT_EQ(table(), at(0, 8));
  deliver(8, 16);
  EXPECT_THAT(answers(), IsEmpty());
  EXPECT_EQ(count("false_seq_errors"), 4U);
  EXPECT_TRUE(received());
}

TEST_F(Window, Rhf2Row3ADuplicateJamsTheTableButLosesNothing) {
  deliver(0, 5);
  deliver(4, 16);
  EXPECT_THAT(answers(), IsEmpty());
  EXPECT_EQ(count("duplicate_packets"), 1U);
  EXPECT_TRUE(received());
}

TEST_F(Window, Rhf2Row4ATidErrorIsCountedAndDrawsNothing) {
  deliver_unsuppressed(0);
  packets[1].header.set<kdeth::Tid>(500);
  rig.deliver(packets[1]);
  rig.deliver(corrupt(1));
  EXPECT_THAT(answers(), IsEmpty());
  EXPECT_EQ(count("num_tid_err"), 2U);
}

TEST_F(Window, Rhf2Row5ADataErrorRestartsOnlyWithAnSdIdThatCanBeBelieved) {
  rig.deliver(corrupt(0));
  EXPECT_THAT(answers(), IsEmpty());
  deliver_unsuppressed(0);
  Transit damaged = corrupt(1);
  FirstDescriptor::set(damaged.header, {77, 77});
  rig.deliver(damaged);
  EXPECT_EQ(answers(), (Answers{{kNak, at(0, 1), at(1, 1)}}));
  EXPECT_EQ(count("num_icrc_err"), 2U);
}

TEST_F(Window, ACorruptCopyOfAnAcceptedPacketIsJustDropped) {
  deliver_unsuppressed(0);
  rig.deliver(corrupt(1));
  deliver(1, 16);
  EXPECT_THAT(answers(), IsEmpty());
  EXPECT_TRUE(received());
}

TEST_F(Window, Rhf8AFlaggedPacketWithADataErrorIsNeverAccepted) {
  deliver(0, 14);
  rig.deliver(marked(14));
  rig.deliver(corrupt(15));
  EXPECT_EQ(answers(), (Answers{{kNak, at(0, 15), at(1, 15)}}));
  EXPECT_FALSE(received());
}

TEST_F(Window, Rhf8AFlaggedPacketWithATidErrorIsNeverAccepted) {
  deliver(0, 14);
  rig.deliver(marked(14));
  packets[15].header.set<kdeth::Tid>(500);
  rig.deliver(packets[15]);
  EXPECT_THAT(answers(), IsEmpty());
  EXPECT_EQ(table(), at(0, 15));
  EXPECT_FALSE(received());
}

TEST_F(Window, APacketThatLandsBetweenTheReadAndTheRestartIsSentAgain) {
  deliver(0, 15);
  rig[1].port.during_read = [this] { deliver(15, 16); };
  probe(at(0, 15));
  EXPECT_EQ(answers(), (Answers{{kNak, at(0, 15), at(1, 15)}}));
  EXPECT_FALSE(received()) << "its header is of the old generation";
}

TEST_F(Window, PacketsThatLandBetweenTheReadAndTheCatchUpWriteAreSentAgain) {
  rig.deliver(marked(0));
  bool first_read = true;
  rig[1].port.during_read = [&] {
    if (std::exchange(first_read, false)) deliver(0, 6);
  };
  EXPECT_THAT(answers(), IsEmpty());
  EXPECT_EQ(table(), at(0, 1)) << "the write has rewound the table";
  deliver(6, 16);
  EXPECT_EQ(answers(), (Answers{{kNak, at(0, 1), at(1, 1)}}));
}

TEST_F(Window, TheFlowIsParkedBeforeTheTidsAreFreedAndLatePacketsVanish) {
  deliver(0, 16);
  std::vector<std::uint64_t> seen;
  rig[1].port.during_read = [&] { seen = {table(), rig[1].port.tids_in_use()}; };
  EXPECT_THAT(answers(), IsEmpty());
  EXPECT_THAT(seen, ElementsAre(0x7FFF'FFFF, 1));
  packets[3].payload[0] ^= 0xFF;
  deliver(3, 4);
}

TEST(ExpectedTid, ALostNakIsRecoveredByErrChkGen) {
  Rig rig;
  rig.drop(Opcode::kExpTid, 4);
  rig.drop(Opcode::kNak, 1);
  rig.post({.size = kMiB});
  rig.run();
  EXPECT_TRUE(rig.finished());
  EXPECT_EQ(rig[0].count("nak_recv"), 1U);
  EXPECT_EQ(rig[0].count("tidflow_nak_trim"), 1U);
  EXPECT_EQ(rig[1].count("err_chk_gen_recv"), 1U);
  EXPECT_THAT(rig[0].story,
              ElementsAre("times out on node 1's window on tidflow 0 and sends ERR_CHK_GEN",
                          "gets the NAK, trims 3 packets (24576 bytes) off the window and resends "
                          "from sequence 3 in generation 1"));
  EXPECT_EQ(rig[1].story.back(), "finishes the window on tidflow 0 after 1 restart");
}

TEST(ExpectedTid, APeerThatIsStillTryingToCompleteAWindowIsNotGivenUp) {
  Rig rig({.host = {.retry_limit = 3}});
  rig.tap = [&](Transit& packet) {
    packet.lost = packet.is(Opcode::kExpTidCompletion) && rig.now < Instant{20s};
  };
  rig.post({.size = 100'000});
  rig.run();
  EXPECT_TRUE(rig.finished());
  EXPECT_GT(rig[0].count("err_chk_gen_send"), 3U);
}

TEST(ExpectedTid, ASenderThatDiesWithEveryTidflowDoesNotStrandTheOthers) {
  Rig rig({.host = {.window_bytes = 4 * kKiB}, .nodes = 3});
  rig.tap = [](Transit& packet) { packet.lost = packet.from() == 0 && packet.is(Opcode::kExpTid); };
  const Transfer& doomed = rig.post({.size = kMiB});
  rig.run(1ms);
  // Its last packet acknowledges every grant, so the receiver has nothing to probe for.
  rig.post({.size = 1});
  rig.run(1ms);
  rig[0].stalled = true;
  const Transfer& other = rig.post({.size = 100000, .src = 2});
  rig.run(10s);
  EXPECT_FALSE(other.receive);
  EXPECT_THAT(rig.sent(Opcode::kErrChk), IsEmpty());
  rig.run();
  ASSERT_TRUE(doomed.receive);
  EXPECT_EQ(doomed.receive->status, Status::kUnreachable);
  EXPECT_TRUE(other.arrived());
  EXPECT_EQ(rig[1].port.tids_in_use(), 0U);
}

TEST(ExpectedTid, ASilentSenderThatAnswersKeepsItsWindow) {
  Rig rig({.host = {.retry_limit = 2}, .watches_idle_peers = false});  // ERR-10 alone
  rig[0].port.sdma_stalled = true;
  rig.post({.size = 100000});
  rig.run(65s);
  EXPECT_EQ(rig[1].story.size(), 3U) << "it asks at every other look, and stops when answered";
  EXPECT_EQ(rig.sent(Opcode::kErrChk).size(), 1 + 3U) << "the first is for the grant";
  rig[0].port.sdma_stalled = false;
  rig.run();
  EXPECT_TRUE(rig.finished());
}

TEST(PeerWatch, AReceiveThatWaitsForLongDataNoticesADeadSender) {
  Rig rig({.host = {.expected_tid = false}});
  rig.tap = [](Transit& packet) { packet.lost = packet.is(Opcode::kLongData); };
  const Transfer& doomed = rig.post({.size = 100000});
  rig.run(1s);
  ASSERT_TRUE(rig[1].endpoint->inspect().drained()) << "its CTS is acknowledged";
  rig.tap = [](Transit& packet) { packet.lost = true; };
  rig.run();
  ASSERT_TRUE(doomed.receive);
  EXPECT_EQ(doomed.receive->status, Status::kUnreachable);
}

TEST(ExpectedTid, BothEndsGiveUpAWindowWhoseEnginesPacketsAllVanish) {
  Rig rig;
  rig.tap = [](Transit& packet) {
    packet.lost = packet.is(Opcode::kExpTid) || packet.is(Opcode::kErrChkGen);
  };
  const Transfer& transfer = rig.post({.size = 100000});
  rig.run();
  ASSERT_TRUE(transfer.send && transfer.receive);
  EXPECT_EQ(transfer.send->status, Status::kUnreachable);
  EXPECT_EQ(transfer.receive->status, Status::kUnreachable);
  EXPECT_TRUE(rig.clean());
}

TEST(ExpectedTid, ShortageOfFlowsTidsDescriptorsAndBlocksOnlyDelays) {
  for (const RigConfig& config :
       {RigConfig{.host = {.window_bytes = 4 * kKiB}},
        RigConfig{.nic = {.expected_entries = 8, .page_runs = {1}}},
        RigConfig{.host = {.send_descriptors = 1}}, RigConfig{.host = {.blocks = 1}}}) {
    Rig rig(config);
    rig.post({.size = 300'001, .recv_offset = 3});
    rig.post({.size = 300'001, .src = 1, .dst = 0});
    rig.run(100ms);
    EXPECT_TRUE(rig.transfers[0].arrived());
    EXPECT_TRUE(rig.transfers[1].arrived());
  }
}

TEST(Grants, ThoseThatASenderCouldNotServeAreRefused) {
  const auto decodes = [](const Grant& grant, const std::vector<std::uint32_t>& entries) {
    std::array<std::uint8_t, 64> bytes{};
    TidList merged;
    return Grant::decode(grant.encode(entries, bytes), merged).has_value();
  };
  const std::uint32_t page = 0x0010'0001;
  EXPECT_TRUE(decodes({.head_bytes = 3, .tail_bytes = 1, .length_bytes = 4100}, {page}));
  EXPECT_FALSE(decodes({.length_bytes = 4100}, {page})) << "too few entries";
  EXPECT_FALSE(decodes({.length_bytes = 4}, {})) << "no entries";
  EXPECT_FALSE(decodes({.length_bytes = 4}, {1})) << "an eager entry";
  EXPECT_FALSE(decodes({.length_bytes = 4}, {page + 512})) << "an entry above 2 MiB";
  EXPECT_FALSE(decodes({.head_bytes = 4, .length_bytes = 8}, {page}));
  EXPECT_FALSE(decodes({.head_bytes = 3, .length_bytes = 3}, {page})) << "no payload";
  EXPECT_FALSE(decodes({.length_bytes = 6}, {page})) << "not whole dwords";
  EXPECT_FALSE(decodes({.entry_offset_bytes = 4096, .length_bytes = 4}, {page, page}));
  EXPECT_FALSE(decodes({.entry_offset_bytes = 131076, .length_bytes = 4}, {page + 63}));
}

}  // namespace
}  // namespace hfisim::psm
