// Registers, header checks, the header queue and the eager ring.
#include <array>
#include <map>
#include <utility>

#include <gtest/gtest.h>

#include "tests/model/logic/receive_rig.h"

namespace hfisim::receive_rig {
namespace {

constexpr std::uint64_t kOnes = ~std::uint64_t{0};

TEST(ReceiveRegisters, ResetToZeroAndKeepOnlyTheirOwnBits) {
  const std::map<std::uint32_t, std::uint64_t> kept{
      {kOptions, 0x3},
      {kCtrl, 0x77F},
      {kEgrCtrl, 0x1FF'0000'1FFF},
      {kTidCtrl, 0x1FF'0000'1FFF},
      {kKeyCtrl, 0x2'0000'FFFF},
      {kHdrAddr, 0xFFFF'FFFF'FFF8},
      {kHdrCnt, 0x1FF},
      {kHdrEntSize, 0x7},
      {kHdrTailAddr, 0xFFFF'FFFF'FFF8},
      {0x1109F00, 0x77F},
      {0x1200000, 0xFF'FFFF'FFFF},
      {0x127FFF8, 0xFF'FFFF'FFFF},
      {kHdrTail, 0},
      {kHdrHead, 0xFF'0007'FFFF},
      {kEgrTail, 0},
      {kEgrHead, 0x7FF},
      {kEgrOffsetTail, 0},
      {0x1303800, 0x1F'7FFF'FFFF},
      {0x139F8F8, 0x1F'7FFF'FFFF},
  };
  for (const auto& [address, bits] : kept) {
    ReceiveLogic logic;
    EXPECT_EQ(logic.read(address), 0) << std::hex << address;
    logic.write(address, kOnes);
    for (const auto& other : kept) {
      EXPECT_EQ(logic.read(other.first), other.first == address ? bits : 0) << std::hex << address;
    }
  }
}

TEST(ReceiveRegisters, UnmappedAndUnalignedAddressesReadZeroAndIgnoreWrites) {
  Rig rig;
  for (const std::uint32_t address :
       {0U, 0x1000008U, kCtrl + 4, kCtrl + 8, 0x110A000U, eager_entry(0) + 1, 0x1280000U,
        0x1303028U, 0x13037F8U, 0x1303900U, 0x13A0008U, kCtrl + 0x8000'0000, 0xFFFF'FFF8U}) {
    rig.write(address, kOnes);
    EXPECT_EQ(rig.read(address), 0) << std::hex << address;
  }
  EXPECT_EQ(rig.deliver(eager(8)), Rig{}.deliver(eager(8)));
}

TEST(ReceiveRegisters, ARcvArrayWriteNeedsItsEnableBit) {
  Rig rig;
  rig.write(expected_entry(2), 0);
  EXPECT_EQ(rig.read(expected_entry(2)), 0x20'0000'0900);
  rig.write(expected_entry(2), std::uint64_t{1} << 63);
  EXPECT_EQ(rig.read(expected_entry(2)), 0);
}

TEST(ReceiveRegisters, OnlyEnablingOrANewShapeRestartsTheQueueAndTheRing) {
  struct Case {
    std::vector<std::pair<std::uint32_t, std::uint64_t>> writes;
    bool restarts_queue;
    bool restarts_ring;
  };
  for (const Case& test : std::vector<Case>{
           {{{kCtrl, 0}, {kCtrl, kRunning}}, true, true},
           {{{kCtrl, kRunning}, {kHdrAddr, kQueue}, {kTidCtrl, 0}}, false, false},
           {{{kHdrCnt, 2}}, true, false},
           {{{kHdrEntSize, 4}}, true, false},
           {{{kEgrCtrl, range(2, 1)}}, false, true},
       }) {
    Rig rig;
    rig.deliver(eager(4096));
    rig.deliver(eager(64));
    rig.write(kHdrHead, 32);
    rig.write(kEgrHead, 1);
    rig.write(kTidflow, kArm);
    for (const auto& [address, value] : test.writes) rig.write(address, value);

    EXPECT_EQ(rig.read(kHdrTail), test.restarts_queue ? 0 : 64);
    EXPECT_EQ(rig.read(kHdrHead), test.restarts_queue ? 0 : 32);
    for (const std::uint32_t address : {kEgrTail, kEgrHead, kEgrOffsetTail}) {
      EXPECT_EQ(rig.read(address), test.restarts_ring ? 0 : 1);
    }
    EXPECT_EQ(rig.read(kTidflow), kArmed);
    EXPECT_EQ(rhf::RcvSeq::get(rig.rhf_of(eager())), test.restarts_queue ? 1 : 3);
  }
}

TEST(HeaderChecks, EachErrorGoesToContextZeroAndOutranksThoseBeforeIt) {
  struct Step {
    void (*spoil)(Arrival&);
    std::uint32_t type;
    std::uint32_t code;
  };
  const std::array<Step, 6> steps{{
      {[](Arrival& packet) { packet.header.set<kdeth::JobKey>(0x9234); }, 3, 5},
      {[](Arrival& packet) { packet.header.set<kdeth::KVer>(2); }, 3, 4},
      {[](Arrival& packet) { packet.header.set<bth::Opcode>(0xBF); }, 3, 1},
      {[](Arrival& packet) { packet.link.hcrc_error = true; }, 3, 3},
      {[](Arrival& packet) { packet.link.received_bytes = 27; }, 3, 2},
      {[](Arrival& packet) { packet.header.set<bth::QpPrefix>(0); }, 2, 0},
  }};
  Arrival packet = expected();
  for (const Step& step : steps) {
    Rig rig;
    rig.write(kTidflow, kArm);
    step.spoil(packet);
    const Delivery delivery = rig.deliver(packet);
    const QueueEntry& entry = delivery.entry.value();
    EXPECT_EQ(delivery.context, 0);
    EXPECT_EQ(entry.rhf_address, kKernelQueue + 120);
    EXPECT_EQ(rhf::RcvType::get(entry.rhf), step.type);
    EXPECT_EQ(errors_of(entry.rhf),
              rhf::RcvTypeErr::of(step.code) | rhf::LenErr::of(packet.link.received_bytes == 27));
    EXPECT_EQ(delivery.payload[0], PayloadWrite{});
    EXPECT_EQ(rig.read(kTidflow), kArmed);
  }
}

TEST(HeaderChecks, AnAbsentOrDisabledContextIsAContextError) {
  Rig rig;
  for (const std::uint32_t context : {1, 159, 160, 255}) {
    Arrival packet = eager();
    packet.header.set<bth::Context>(context);
    EXPECT_EQ(errors_of(rig.rhf_of(packet)), rhf::RcvTypeErr::of(5));
  }
}

TEST(HeaderChecks, TheJobKeyCountsOnlyWhileItsCheckIsOn) {
  Rig rig;
  rig.write(kKeyCtrl, 0x9999);
  EXPECT_EQ(rig.deliver(eager()).context, kUser);
}

TEST(HeaderChecks, ABadPacketVanishesIfContextZeroIsDisabled) {
  ReceiveLogic logic;
  EXPECT_EQ(std::get<Delivery>(logic.receive(eager(64))), Delivery{});
}

TEST(HeaderChecks, ContextZeroOverflowsAndStallsLikeAnyOther) {
  Rig rig;
  rig.write(kHdrHead - 0x3000, 32);
  EXPECT_EQ(rig.deliver({}), (Delivery{.events = {.header_overflow = true}}));
  rig.write(kKernelCtrl, kRunning | kDontDropHeaders);
  EXPECT_EQ(std::get<Stall>(rig.receive({})), Stall{.for_eager_space = false});
}

TEST(HeaderQueue, TheFirstEntryIsTheGoldenVectorWithTheHcrcCleared) {
  Arrival packet = eager();
  packet.header.set<kdeth::Hcrc>(0xBEEF);
  EXPECT_EQ(Rig{}.deliver(packet),
            (Delivery{.context = kUser,
                      .entry = QueueEntry{kQueue + 120, eager().header, 0x000100001000100f}}));
}

TEST(HeaderQueue, SmallerEntriesMoveOrLoseTheHeader) {
  Rig rig;
  rig.write(kHdrEntSize, 2);
  rig.deliver(eager());
  EXPECT_EQ(rig.deliver(eager()).entry, (QueueEntry{kQueue + 120, eager().header, 0x2000100f}));
  rig.write(kHdrEntSize, 1);
  rig.deliver(eager());
  EXPECT_EQ(rig.deliver(eager()).entry, (QueueEntry{kQueue + 8, std::nullopt, 0x2000100f}));
}

TEST(HeaderQueue, TailAndRcvSeqWrapApart) {
  Rig rig;
  rig.write(kCtrl, kRunning | kTailUpdate);
  for (std::uint32_t count = 0; count < 200; ++count) {
    const Delivery delivery = rig.deliver(eager());
    const std::uint32_t tail = (count + 1) % 64 * 32;
    ASSERT_EQ(delivery.entry.value().rhf_address, kQueue + count % 64 * 128 + 120);
    ASSERT_EQ(rhf::RcvSeq::get(delivery.entry->rhf), count % 13 + 1);
    ASSERT_EQ(delivery.tail, (TailWrite{kTailCopy, tail}));
    ASSERT_EQ(rig.read(kHdrTail), tail);
    rig.write(kHdrHead, tail);
  }
}

TEST(HeaderQueue, HoldsOneFewerThanItsCountAndAnOverflowLeavesNoTrace) {
  Rig rig;
  rig.write(kHdrHead, std::uint64_t{16} << 32);
  for (int count = 0; count < 63; ++count) ASSERT_TRUE(rig.deliver(eager()).entry);
  EXPECT_EQ(rig.deliver(eager(64)),
            (Delivery{.context = kUser, .events = {.header_overflow = true}}));

  rig.write(kHdrHead, 32);
  const Delivery next = rig.deliver(eager(64));
  EXPECT_EQ(rhf::RcvSeq::get(next.entry.value().rhf), 63 % 13 + 1);
  EXPECT_EQ(next.payload[0].address, kEager);
}

TEST(HeaderQueue, DontDropStallsUntilTheHeadMoves) {
  Rig rig;
  rig.write(kCtrl, kRunning | kDontDropHeaders | kDontDropEager);
  rig.fill_queue();
  rig.write(kEgrHead, 1);
  EXPECT_EQ(std::get<Stall>(rig.receive(eager(64))), Stall{.for_eager_space = false});
  rig.write(kHdrHead, 0);
  EXPECT_EQ(std::get<Stall>(rig.receive(eager(64))), Stall{.for_eager_space = true});
  rig.write(kEgrHead, 0);
  EXPECT_EQ(rig.deliver(eager(64)), Rig{}.deliver(eager(64)));
}

TEST(HeaderQueue, AQueueOfNoSizeOverflowsEvenWithDontDrop) {
  for (const auto& [address, value] :
       {std::pair{kHdrCnt, 0}, {kHdrEntSize, 0}, {kHdrEntSize, 3}, {kHdrEntSize, 7}}) {
    Rig rig;
    rig.write(kCtrl, kRunning | kDontDropHeaders);
    rig.write(address, value);
    EXPECT_TRUE(rig.deliver(eager()).events.header_overflow);
  }
}

TEST(HeaderQueue, AHeadOnNoEntryNeverMakesItFull) {
  for (const std::uint32_t head : {33, 2048}) {
    Rig rig;
    rig.write(kHdrHead, head);
    for (int count = 0; count < 130; ++count) ASSERT_TRUE(rig.deliver(eager()).entry);
  }
}

TEST(HeaderQueue, AddressesWrapAt48Bits) {
  Rig rig;
  rig.write(kHdrAddr, 0xFFFF'FFFF'FFC0);
  EXPECT_EQ(rig.deliver(eager()).entry.value().rhf_address, 56);
}

TEST(HeaderQueue, ContextsDoNotShareState) {
  Rig rig;
  rig.fill_queue();
  Arrival packet = eager();
  packet.header.set<bth::Context>(0);
  packet.link.sc4 = true;
  EXPECT_EQ(rig.deliver(packet).entry,
            (QueueEntry{kKernelQueue + 120, packet.header, 0x000100001800100f}));
  EXPECT_EQ(rig.read(kHdrTail), 0);
}

void expect_placed(Rig& rig, std::uint32_t bytes, std::uint32_t index, std::uint32_t offset_bytes) {
  const Delivery delivery = rig.deliver(eager(bytes));
  const std::uint64_t flags = delivery.entry.value().rhf;
  EXPECT_EQ(delivery.payload[0], (PayloadWrite{kEager + 4096 * index + offset_bytes, bytes}));
  EXPECT_EQ(rhf::UseEgrBfr::get(flags), 1);
  EXPECT_EQ(rhf::EgrIndex::get(flags), index);
  EXPECT_EQ(rhf::EgrOffset::get(flags), offset_bytes / 64);
  EXPECT_EQ(errors_of(flags), 0);
}

void expect_payload_lost(Rig& rig, std::uint32_t bytes, ReceiveEvents events) {
  const Delivery delivery = rig.deliver(eager(bytes));
  EXPECT_EQ(delivery.payload[0], PayloadWrite{});
  EXPECT_EQ(delivery.entry.value().rhf & ~rhf::RcvSeq::kMask, 0x080100000000100f + bytes / 4);
  EXPECT_EQ(delivery.events, events);
}

TEST(EagerRing, PacksPayloadsOn64ByteBoundariesAndNeverAcrossBuffers) {
  Rig rig;
  expect_placed(rig, 4, 0, 0);
  expect_placed(rig, 68, 0, 64);
  expect_placed(rig, 3904, 0, 192);
  EXPECT_EQ(rig.read(kEgrTail), 0);
  EXPECT_EQ(rig.read(kEgrOffsetTail), 64);
  expect_placed(rig, 4, 1, 0);
  expect_placed(rig, 4036, 2, 0);
}

TEST(EagerRing, FillsWithOneBufferSpareAndWrapsOnceTheHeadMoves) {
  Rig rig;
  for (std::uint32_t index = 0; index < 7; ++index) expect_placed(rig, 4000, index, 0);
  expect_payload_lost(rig, 4000, {.eager_full = true});
  // The step stands, so even a payload that fits behind the last one is now lost.
  EXPECT_EQ(rig.read(kEgrTail), 7);
  expect_payload_lost(rig, 4, {.eager_full = true});
  EXPECT_EQ(errors_of(rig.rhf_of(eager(0))), 0);

  rig.write(kEgrHead, 2);
  expect_placed(rig, 4000, 7, 0);
  expect_placed(rig, 4000, 0, 0);
  expect_payload_lost(rig, 4000, {.eager_full = true});
}

TEST(EagerRing, ARingThatIsAlreadyFullDoesNotStep) {
  Rig rig;
  expect_placed(rig, 4000, 0, 0);
  rig.write(kEgrHead, 1);
  expect_payload_lost(rig, 4000, {.eager_full = true});
  EXPECT_EQ(rig.read(kEgrTail), 0);
}

TEST(EagerRing, AStallDoesNotStepTheTail) {
  Rig rig;
  rig.write(kCtrl, kRunning | kDontDropEager);
  rig.write(kEgrHead, 2);
  expect_placed(rig, 4000, 0, 0);
  EXPECT_EQ(std::get<Stall>(rig.receive(eager(4000))), Stall{.for_eager_space = true});
  EXPECT_EQ(rig.read(kEgrTail), 0);
  EXPECT_EQ(rig.read(kEgrOffsetTail), 63);
}

TEST(EagerRing, OnePacketPerBufferStepsAfterEachPayload) {
  Rig rig;
  rig.write(kCtrl, kRunning | kOnePacketPerBuffer);
  for (std::uint32_t index = 0; index < 7; ++index) {
    expect_placed(rig, 4, index, 0);
    rig.deliver(eager(0));
    EXPECT_EQ(rig.read(kEgrTail), index + 1);
  }
  expect_payload_lost(rig, 4, {.eager_full = true});
}

TEST(EagerRing, APayloadThatCanNeverFitIsLostWithoutAStallOrAStep) {
  Rig rig;
  rig.write(kCtrl, kRunning | kDontDropEager);
  expect_payload_lost(rig, 4100, {.eager_full = true});
  expect_placed(rig, 4096, 0, 0);

  rig.write(kEgrCtrl, range(2, 0));
  expect_payload_lost(rig, 4, {.eager_full = true});
  rig.write(kEgrCtrl, range(2, 1));
  rig.write(kCtrl, 0x011);
  expect_payload_lost(rig, 4, {.eager_full = true});
}

TEST(EagerRing, AnEntryThatIsInvalidOrTooSmallTakesNoPayload) {
  Rig rig;
  rig.write(eager_entry(1), rcvarray::kInvalidate);
  expect_placed(rig, 4096, 0, 0);
  expect_payload_lost(rig, 4, {.tid_invalid = true});
  EXPECT_EQ(rig.read(kEgrTail), 1);

  Rig claims_8_kib;
  claims_8_kib.write(kCtrl, 0x211);
  expect_payload_lost(claims_8_kib, 4, {.tid_invalid = true});
}

TEST(EagerRing, HasAtMost2048Buffers) {
  Rig rig;
  rig.write(kCtrl, kRunning | kOnePacketPerBuffer);
  rig.write(kEgrCtrl, range(2, 511));
  rig.write(kHdrHead, 1);
  for (std::uint32_t count = 0; count < 2050; ++count) {
    const std::uint32_t index = count % 2048;
    rig.write(eager_entry(index), rcvarray::entry(kEager + 4096 * index, 4096));
    expect_placed(rig, 4, index, 0);
    rig.write(kEgrHead, index);
  }
}

TEST(EagerRing, IgnoresTheTidFields) {
  Arrival packet = eager(64);
  packet.header.set<kdeth::Tid>(1023).set<kdeth::Sh>(1).set<kdeth::Om>(1).set<kdeth::Offset>(99);
  const Delivery delivery = Rig{}.deliver(packet);
  EXPECT_EQ(delivery.payload[0], (PayloadWrite{kEager, 64}));
  EXPECT_EQ(errors_of(delivery.entry.value().rhf), 0);
}

TEST(EagerRing, StoresTheLesserOfTheTwoLengthsAndReportsTheHeaders) {
  struct Case {
    std::uint32_t claimed_dwords;
    std::uint32_t received_bytes;
    std::uint32_t stored_bytes;
    bool short_header = false;
  };
  for (const Case& test : std::vector<Case>{{40, 56 + 33, 33},
                                            {40, 56 + 99, 99},
                                            {40, 56 + 101, 100},
                                            {40, 0xFFFF'FFFF, 100},
                                            {0, 0xFFFF'FFFC, 0},
                                            {14, 200, 0},
                                            {40, 56, 0},
                                            {40, 55, 0, true},
                                            {40, 28, 0, true}}) {
    SCOPED_TRACE(test.received_bytes);
    Arrival packet = eager();
    packet.header.set<lrh::PktLen>(test.claimed_dwords);
    packet.link.received_bytes = test.received_bytes;
    const Delivery delivery = Rig{}.deliver(packet);
    const std::uint64_t flags = delivery.entry.value().rhf;
    EXPECT_EQ(delivery.payload[0].length_bytes, test.stored_bytes);
    EXPECT_EQ(rhf::UseEgrBfr::get(flags), test.stored_bytes != 0);
    EXPECT_EQ(rhf::PktLen::get(flags), test.claimed_dwords);
    EXPECT_EQ(errors_of(flags), rhf::LenErr::kMask | rhf::KHdrLenErr::of(test.short_header));
  }
}

}  // namespace
}  // namespace hfisim::receive_rig
