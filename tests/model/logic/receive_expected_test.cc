// Expected receive: the tidflow decision table, TID pairs, data errors and the FECN rule.
#include <array>
#include <string>
#include <utility>

#include <gtest/gtest.h>

#include "hfisim/base/random.h"
#include "tests/model/logic/receive_rig.h"

namespace hfisim::receive_rig {
namespace {

using Writes = std::array<PayloadWrite, 2>;

constexpr std::uint64_t kSeqMismatch = std::uint64_t{1} << 37;
constexpr std::uint64_t kGenMismatch = std::uint64_t{1} << 38;

/// One setting of all that the table of hfi-hardware.md 5.2 looks at, and of what can come on top.
struct Situation {
  static constexpr unsigned kCount = 1U << 13;
  explicit Situation(unsigned number) : bits(number) {}
  [[nodiscard]] bool bit(unsigned index) const { return (bits >> index & 1) != 0; }

  unsigned bits;
  bool flow_valid = bit(0);
  bool suppression_enabled = bit(1);
  bool keep_after_seq_err = bit(2);
  bool keep_on_gen_err = bit(3);
  bool keep_payload_on_gen_err = bit(4);
  bool tidflow_enable = bit(5);
  bool stuck = bit(6);
  bool saw_wrong_generation = bit(7);
  bool generation_equal = bit(8);
  bool sequence_equal = bit(9);
  bool sh = bit(10);
  bool icrc_error = bit(11);
  bool tid_error = bit(12);
};

struct Row {
  std::string when;  ///< checked, generation equal, stuck, sequence equal: y, n or - for any
  bool (*payload)(const Situation&);
  bool (*header)(const Situation&);
  std::uint32_t error;
  std::uint64_t bits_set;
  bool advances;

  [[nodiscard]] bool matches(const Situation& now) const {
    const std::array facts{now.tidflow_enable && now.flow_valid, now.generation_equal, now.stuck,
                           now.sequence_equal};
    for (std::size_t column = 0; column < facts.size(); ++column) {
      if (when[column] == (facts[column] ? 'n' : 'y')) return false;
    }
    return true;
  }
};

bool always(const Situation& /*now*/) { return true; }

Row row_of(int number) {
  const std::array<Row, 5> table{{
      {"n---", always, always, 0, 0, false},
      {"yn--", [](const Situation& now) { return now.keep_payload_on_gen_err; },
       [](const Situation& now) { return now.keep_on_gen_err; }, 4, kGenMismatch, false},
      {"yyny", always, [](const Situation& now) { return !(now.sh && now.suppression_enabled); }, 0,
       0, true},
      {"yynn", always, always, 2, kSeqMismatch, false},
      {"yyy-", always, [](const Situation& now) { return now.keep_after_seq_err; }, 2, 0, false},
  }};
  return table.at(number - 1);
}

/// Returns the entry as it should then read. Only packets can set the sticky bits.
std::uint64_t arrange(Rig& rig, const Situation& now) {
  rig.write(kTidflow, kArm);
  if (now.stuck) rig.deliver(expected({.sequence = 99}));
  if (now.saw_wrong_generation) rig.deliver(expected({.generation = 99}));
  const std::uint64_t entry = std::uint64_t{now.bits & 0x1F} << 32 | 0x3025;
  rig.write(kTidflow, entry);
  if (!now.tidflow_enable) rig.write(kCtrl, 0x101);
  return entry | (now.stuck ? kSeqMismatch : 0) | (now.saw_wrong_generation ? kGenMismatch : 0);
}

class TidflowRow : public testing::TestWithParam<int> {};

TEST_P(TidflowRow, HoldsForEveryControlBitWithAndWithoutOtherErrors) {
  const Row row = row_of(GetParam());
  const Rig opened;
  int cases = 0;
  for (unsigned number = 0; number < Situation::kCount && !HasFailure(); ++number) {
    const Situation now{number};
    if (!row.matches(now)) continue;
    SCOPED_TRACE(number);
    ++cases;
    Rig rig = opened;
    const std::uint64_t before = arrange(rig, now);
    Arrival packet = expected({.generation = now.generation_equal ? 6U : 0x80006U,
                               .sequence = now.sequence_equal ? 37U : 36U,
                               .sh = now.sh,
                               .tid = now.tid_error ? 0U : 1U});
    packet.link.icrc_error = now.icrc_error;

    const Delivery delivery = rig.deliver(packet);

    const bool intact = !now.icrc_error && !now.tid_error;
    const bool header = row.header(now) || (row.advances && !intact);
    EXPECT_EQ(delivery.payload, (intact && row.payload(now) ? Writes{{{kEven, 64}}} : Writes{}));
    ASSERT_EQ(delivery.entry.has_value(), header);
    if (header) {
      EXPECT_EQ(delivery.entry->rhf & ~rhf::RcvSeq::kMask,
                0x000100000000001f | rhf::RcvTypeErr::of(row.error) |
                    rhf::IcrcErr::of(now.icrc_error) | rhf::TidErr::of(now.tid_error));
    }
    EXPECT_EQ(rig.read(kTidflow), (before | row.bits_set) + (row.advances && intact ? 1 : 0));
    EXPECT_EQ(delivery.events, (ReceiveEvents{.tid_invalid = now.tid_error,
                                              .sequence_mismatch = row.error == 2,
                                              .generation_mismatch = row.error == 4,
                                              .header_suppressed = row.advances && !header}));
  }
  EXPECT_GE(cases, 256);
}

INSTANTIATE_TEST_SUITE_P(DecisionTable, TidflowRow, testing::Range(1, 6),
                         testing::PrintToStringParamName());

class ExpectedReceive : public testing::Test {
 protected:
  ExpectedReceive() { rig.write(kTidflow, kArm); }

  /// With the flow rearmed, so that only the TID matters.
  Delivery place(const ExpectedPacket& packet) {
    rig.write(kTidflow, kArm);
    return rig.deliver(expected(packet));
  }

  void expect_tid_error(ExpectedPacket packet) {
    packet.sh = true;
    const Delivery delivery = place(packet);
    EXPECT_EQ(errors_of(delivery.entry.value().rhf), rhf::TidErr::kMask);
    EXPECT_EQ(delivery.payload, Writes{});
    EXPECT_EQ(rig.read(kTidflow), kArmed);
  }

  Rig rig;
};

TEST_F(ExpectedReceive, TheSequenceWrapsWithoutCarryingIntoTheGeneration) {
  rig.write(kTidflow, 0x6F'0000'37FF);
  EXPECT_EQ(errors_of(rig.rhf_of(expected({.sequence = 2047}))), 0);
  EXPECT_EQ(rig.read(kTidflow), 0x0F'0000'3000);
  EXPECT_EQ(errors_of(rig.rhf_of(expected({.sequence = 0}))), 0);
}

TEST_F(ExpectedReceive, EachStickyBitClearsOnlyWhenOneIsWrittenToIt) {
  rig.deliver(expected({.sequence = 38}));
  rig.deliver(expected({.generation = 5}));
  rig.write(kTidflow, kArmed | kGenMismatch);
  EXPECT_EQ(rig.read(kTidflow), kArmed | kSeqMismatch);
  rig.deliver(expected({.generation = 5}));
  rig.write(kTidflow, kArmed | kSeqMismatch);
  EXPECT_EQ(rig.read(kTidflow), kArmed | kGenMismatch);
}

TEST_F(ExpectedReceive, AParkedFlowMakesLatePacketsVanishAndLeavesOtherFlowsAlone) {
  rig.write(kTidflow, 0x65'7FFF'FFFF);
  EXPECT_EQ(rig.read(kTidflow), 0x05'7FFF'FFFF);
  EXPECT_EQ(rig.deliver(expected()),
            (Delivery{.context = kUser, .events = {.generation_mismatch = true}}));

  Arrival other = expected();
  other.header.set<bth::Flow>(kFlow - 16);
  EXPECT_EQ(errors_of(rig.rhf_of(other)), 0);
}

TEST_F(ExpectedReceive, AFullQueueStopsOnlyPacketsWhoseHeaderIsDue) {
  rig.fill_queue();
  EXPECT_EQ(rig.deliver(expected()),
            (Delivery{.context = kUser, .events = {.header_overflow = true}}));
  EXPECT_EQ(
      rig.deliver(expected({.sequence = 38, .tid = 0})),
      (Delivery{.context = kUser, .events = {.header_overflow = true, .sequence_mismatch = true}}));
  rig.write(kCtrl, kRunning | kDontDropHeaders | kTailUpdate);
  EXPECT_TRUE(std::holds_alternative<Stall>(rig.receive(expected())));
  EXPECT_EQ(rig.read(kTidflow), kArmed);

  EXPECT_EQ(rig.deliver(expected({.sh = true})), (Delivery{.context = kUser,
                                                           .payload = {{{kEven, 64}}},
                                                           .events = {.header_suppressed = true}}));
  EXPECT_EQ(rig.read(kTidflow), kArmed + 1);
}

TEST_F(ExpectedReceive, TidCtrlAndOmSelectTheBytes) {
  EXPECT_EQ(place({.control = 1, .offset_bytes = 8128}).payload, (Writes{{{kEven + 8128, 64}}}));
  EXPECT_EQ(place({.control = 2, .offset_bytes = 4}).payload, (Writes{{{kOdd + 4, 64}}}));
  EXPECT_EQ(place({.control = 3, .offset_bytes = 8128}).payload, (Writes{{{kEven + 8128, 64}}}));
  EXPECT_EQ(place({.control = 3, .offset_bytes = 8192}).payload, (Writes{{{kOdd, 64}}}));
  EXPECT_EQ(place({.control = 3, .offset_bytes = 12224, .om = true}).payload,
            (Writes{{{kOdd + 4032, 64}}}));
}

TEST_F(ExpectedReceive, OnePacketCrossesFromTheEvenEntryIntoTheOdd) {
  EXPECT_EQ(place({.payload_bytes = 1000, .control = 3, .offset_bytes = 8000}).payload,
            (Writes{{{kEven + 8000, 192}, {kOdd, 808}}}));
}

TEST_F(ExpectedReceive, ReachesTheLastBytesOfTheLastPair) {
  rig.write(kTidCtrl, range(3, 256));
  rig.write(expected_entry(2047), rcvarray::entry(0xFEDC'BA80'0000, 2 * kMiB));
  EXPECT_EQ(place({.tid = 1023, .control = 2, .offset_bytes = 2097088, .om = true}).payload,
            (Writes{{{0xFEDC'BA80'0000 + 2097088, 64}}}));
}

TEST_F(ExpectedReceive, DataPastTheEndIsATidError) {
  expect_tid_error({.control = 1, .offset_bytes = 8132});
  expect_tid_error({.control = 2, .offset_bytes = 4036});
  expect_tid_error({.control = 3, .offset_bytes = 12228});
}

TEST_F(ExpectedReceive, EverySelectedEntryMustBeValid) {
  rig.write(expected_entry(3), rcvarray::kInvalidate);
  expect_tid_error({.control = 2});
  expect_tid_error({.control = 3});
  EXPECT_EQ(place({.control = 1}).payload, (Writes{{{kEven, 64}}}));

  rig.write(expected_entry(2), rcvarray::kInvalidate | rcvarray::RtBufSize::of(11));
  expect_tid_error({.control = 1});
}

TEST_F(ExpectedReceive, AnEntryOutsideTheRangeOrTheRcvArrayIsInvalid) {
  rig.write(expected_entry(8), rcvarray::entry(kEven, 4096));
  expect_tid_error({.tid = 4});

  // Wrapping round would find eager buffer 0.
  rig.write(kTidCtrl, range(8191, 4));
  expect_tid_error({.tid = 12});
}

TEST_F(ExpectedReceive, AnEmptyPayloadIsCheckedAndCountedButNotWritten) {
  EXPECT_EQ(place({.payload_bytes = 0, .offset_bytes = 8192}).payload, Writes{});
  EXPECT_EQ(rig.read(kTidflow), kArmed + 1);
  expect_tid_error({.payload_bytes = 0, .offset_bytes = 8196});
  expect_tid_error({.payload_bytes = 0, .tid = 0});
}

TEST_F(ExpectedReceive, EachDataErrorStopsAnExpectedPayloadButNotAnEagerOne) {
  const std::array<std::pair<unsigned, void (*)(LinkStatus&)>, 5> errors{{
      {63, [](LinkStatus& link) { link.icrc_error = true; }},
      {61, [](LinkStatus& link) { link.ecc_error = true; }},
      {60, [](LinkStatus& link) { link.received_bytes += 4; }},
      {55, [](LinkStatus& link) { link.dc_error = true; }},
      {54, [](LinkStatus& link) { link.dc_uncorrectable = true; }},
  }};
  for (const auto& [bit, spoil] : errors) {
    for (Arrival packet : {expected({.sh = true, .payload_bytes = 32}), eager(32)}) {
      const bool is_eager = packet.header.get<kdeth::TidCtrl>() == 0;
      spoil(packet.link);
      const Delivery delivery = rig.deliver(packet);
      EXPECT_EQ(errors_of(delivery.entry.value().rhf), std::uint64_t{1} << bit);
      EXPECT_EQ(delivery.payload[0].length_bytes, is_eager ? 32 : 0) << bit;
    }
  }
  EXPECT_EQ(rig.read(kTidflow), kArmed);
}

TEST_F(ExpectedReceive, AShortHeaderIsADataErrorEvenIfPktLenAgrees) {
  Arrival packet = expected({.sh = true});
  packet.header.set<lrh::PktLen>(14);
  packet.link.received_bytes = 52;
  EXPECT_EQ(errors_of(rig.rhf_of(packet)), rhf::KHdrLenErr::kMask);
  EXPECT_EQ(rig.read(kTidflow), kArmed);
}

TEST_F(ExpectedReceive, TheErratumHidesOnlyALoneEccErrorOnASmallSuppressedPacket) {
  rig.write(kOptions, 2);
  const auto with_ecc = [](const ExpectedPacket& packet, bool icrc_error = false) {
    Arrival arrival = expected(packet);
    arrival.link.ecc_error = true;
    arrival.link.icrc_error = icrc_error;
    return arrival;
  };
  for (const Arrival& reported :
       {with_ecc({.sh = true, .payload_bytes = 36}), with_ecc({.payload_bytes = 32}),
        with_ecc({.sh = true, .payload_bytes = 32}, true),
        with_ecc({.generation = 5, .sh = true, .payload_bytes = 32})}) {
    EXPECT_EQ(rhf::EccErr::get(rig.rhf_of(reported)), 1);
  }

  const Delivery hidden = rig.deliver(with_ecc({.sh = true, .payload_bytes = 32}));
  EXPECT_FALSE(hidden.entry);
  EXPECT_EQ(hidden.payload, (Writes{{{kEven, 32}}}));
  EXPECT_EQ(tidflow::SeqNum::get(rig.read(kTidflow)), 38);
}

TEST_F(ExpectedReceive, TheFecnRuleDivertsAPacketAndCausesAFalseSequenceError) {
  rig.write(kOptions, 1);
  const Arrival marked = expected({.sh = true, .fecn = true});
  EXPECT_EQ(rig.deliver(marked),
            (Delivery{.context = kUser,
                      .payload = {{{kEager, 64}}},
                      .entry = {{kQueue + 120, marked.header, 0x100001000901f}},
                      .events = {.fecn_diverted = true}}));
  EXPECT_EQ(errors_of(rig.rhf_of(expected({.sequence = 38, .sh = true}))), rhf::RcvTypeErr::of(2));

  rig.write(kEgrHead, 1);
  EXPECT_EQ(rig.deliver(marked).events, (ReceiveEvents{.eager_full = true, .fecn_diverted = true}));
  rig.fill_queue();
  EXPECT_EQ(rig.deliver(marked).events, ReceiveEvents{.header_overflow = true});
}

TEST_F(ExpectedReceive, TheFecnRuleNeedsItsOptionFecnAndSh) {
  EXPECT_EQ(place({.sh = true, .fecn = true}).payload[0].address, kEven);
  rig.write(kOptions, 1);
  EXPECT_EQ(place({.sh = true}).payload[0].address, kEven);
  EXPECT_EQ(place({.fecn = true}).payload[0].address, kEven);
}

/// Mostly plausible packets and register writes, so that the wild ones meet a working context.
class Stimulus {
 public:
  explicit Stimulus(std::uint64_t seed) : random_(seed, "receive stimulus") {}

  Arrival packet(const Rig& rig) {
    const std::uint32_t length = 4 * below(random_.chance(0.8) ? 1100 : 4080);
    Arrival arrival = expected({.sequence = tidflow::SeqNum::get(rig.read(kTidflow)),
                                .sh = random_.chance(0.5),
                                .payload_bytes = length,
                                .tid = random_.chance(0.8) ? 1 : below(8),
                                .control = below(4),
                                .offset_bytes = below(13000),
                                .om = random_.chance(0.5),
                                .fecn = random_.chance(0.1)});
    while (random_.chance(0.3)) arrival.header.bytes[below(28)] = static_cast<std::uint8_t>(bits());
    if (random_.chance(0.1)) arrival.link.received_bytes = static_cast<std::uint32_t>(bits());
    arrival.link.icrc_error = random_.chance(0.05);
    arrival.link.ecc_error = random_.chance(0.05);
    return arrival;
  }

  void write_register(Rig& rig) {
    const std::array<std::pair<std::uint32_t, std::uint64_t>, 14> writes{{
        {kHdrHead, rig.read(kHdrTail)},
        {kEgrHead, rig.read(kEgrTail)},
        {kTidflow, kArm},
        {kHdrHead, bits()},
        {kEgrHead, below(10)},
        {kOptions, bits()},
        {kCtrl, (random_.next() & 0x7E) | 0x101 | (random_.chance(0.2) ? bits() : 0)},
        {kHdrCnt, below(4)},
        {kHdrEntSize, random_.chance(0.8) ? 1U << below(3) : bits()},
        {kEgrCtrl, range(2, below(3))},
        {kTidCtrl, range(3, below(3))},
        {eager_entry(below(24)), rcvarray::entry(kPageBytes * below(1U << 20), 4096 << below(3))},
        {0x1000000 + (below(0x400000) & ~7U), bits()},
        {kTidflow, random_.next()},
    }};
    const auto& [address, value] = writes[below(random_.chance(0.7) ? 3 : writes.size())];
    rig.write(address, value);
  }

 private:
  std::uint32_t below(std::size_t bound) {
    return static_cast<std::uint32_t>(random_.below(bound));
  }
  /// Of every magnitude.
  std::uint64_t bits() {
    const std::uint32_t shift = below(64);
    return random_.next() >> shift;
  }

  RandomStream random_;
};

bool inside(PayloadWrite write, BusAddress start, std::uint64_t size_bytes) {
  return write.address >= start && write.address + write.length_bytes <= start + size_bytes;
}

/// Judged from the registers alone.
bool inside_a_buffer(const Rig& rig, PayloadWrite write, std::uint32_t range_register) {
  const std::uint64_t range = rig.read(range_register);
  const auto first = static_cast<std::uint32_t>(8 * (range & 0x1FFF));
  for (std::uint32_t index = first; index < first + 8 * (range >> 32); ++index) {
    const std::uint64_t entry = rig.read(0x1200000 + 8 * index);
    const std::uint64_t code = entry >> 36;
    if (code >= 1 && code <= 10 && inside(write, (entry & 0xF'FFFF'FFFF) << 12, 2048 << code)) {
      return true;
    }
  }
  return false;
}

std::array<std::uint64_t, 4> moving_state(const Rig& rig) {
  return {rig.read(kHdrTail), rig.read(kEgrTail), rig.read(kEgrOffsetTail), rig.read(kTidflow)};
}

TEST(ReceiveProperty, NoPacketCausesAWriteOutsideTheProgrammedBuffers) {
  int eager_writes = 0;
  int crossings = 0;
  int refusals = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    Stimulus stimulus(seed);
    Rig rig;
    for (int step = 0; step < 400; ++step) {
      stimulus.write_register(rig);
      const Arrival packet = stimulus.packet(rig);
      const auto before = moving_state(rig);
      const auto result = rig.receive(packet);
      const auto* delivery = std::get_if<Delivery>(&result);
      if (delivery == nullptr || delivery->events.header_overflow) {
        ASSERT_EQ(moving_state(rig), before);
        ++refusals;
        continue;
      }

      const auto& [first, second] = delivery->payload;
      const bool is_eager = delivery->entry && rhf::UseEgrBfr::get(delivery->entry->rhf) != 0;
      for (const PayloadWrite& write : {first, second}) {
        if (write == PayloadWrite{}) continue;
        ASSERT_EQ(delivery->context, kUser);
        ASSERT_TRUE(inside_a_buffer(rig, write, is_eager ? kEgrCtrl : kTidCtrl));
        ASSERT_LE(56 + first.length_bytes + second.length_bytes, packet.link.received_bytes);
      }
      if (const auto& entry = delivery->entry) {
        const std::uint32_t lower = delivery->context == kUser ? 0 : 0x300;
        const std::uint64_t code = rig.read(kHdrEntSize - lower);
        const std::uint32_t header_bytes = entry->header ? 56 : 0;
        ASSERT_TRUE(inside({entry->rhf_address - header_bytes, header_bytes + 8},
                           rig.read(kHdrAddr - lower),
                           32 * rig.read(kHdrCnt - lower) * (code == 1 ? 8 : 32 * code)));
      }
      eager_writes += is_eager ? 1 : 0;
      crossings += second.length_bytes != 0 ? 1 : 0;
    }
  }
  EXPECT_GT(eager_writes, 1000);
  EXPECT_GT(crossings, 100);
  EXPECT_GT(refusals, 1000);
}

}  // namespace
}  // namespace hfisim::receive_rig
