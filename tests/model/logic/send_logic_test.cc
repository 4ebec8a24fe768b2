// The send side as a host sees it, through its registers, PIO windows and memory.
#include "hfisim/model/logic/send/send_logic.h"

#include <functional>

#include <gmock/gmock.h>

#include "hfisim/base/layout/crc.h"
#include "tests/support/bytes.h"
#include "tests/support/observed.h"
#include "tests/support/user_header.h"

namespace hfisim::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Spelled as in docs/spec/hfi-model.md, for context 3 and engine 0.
constexpr std::uint32_t kContext = 3;
constexpr std::uint32_t kContextBlock = 0x1800300;
constexpr std::uint32_t kEngine = 160;
constexpr std::uint32_t kEngineBlock = 0x180A000;
constexpr std::uint32_t kBody = 0x2060000;
constexpr std::uint32_t kStart = 0x3060000;
/// An MTU of 512, PKey 0x8001, the job key, and LID 1.
constexpr std::uint64_t kRules = 0x0200'8001'1234'0001;

static_assert(reg::pio(159, 64, true) == 0x53E0040);

class SendSide : public ::testing::Test, private SendMemory {
 protected:
  SendSide() {
    for (const std::uint32_t block : {kContextBlock, kEngineBlock}) {
      logic.write(block + 0x10, kRules);
      logic.write(block + 0x18, 0x8000);
    }
    restart();
    logic.write(kEngineBlock, 0x0004'0001);  // four descriptors, at address 0
  }

  /// Twelve blocks, and a threshold of four.
  void restart() {
    logic.write(kContextBlock, 0x4'000C'0001);
    next_block = 0;
    announced.clear();
    events.names.clear();
  }

  static std::vector<std::uint8_t> blocks_of(const Header& header, std::uint64_t flags = 0) {
    std::vector<std::uint8_t> bytes = pattern(64 * pio::blocks(header.payload_bytes()));
    store<std::uint64_t>(bytes.data(), pbc::length_dwords(header.payload_bytes()) ^ flags);
    std::ranges::copy(header.bytes, bytes.begin() + 8);
    return bytes;
  }

  void write(ConstBytes blocks) {
    for (std::size_t at = 0; at < blocks.size(); at += 64) {
      logic.write_pio((at == 0 ? kStart : kBody) + 64 * (next_block++ % 12),
                      blocks.subspan(at, 64));
    }
  }

  Outgoing send(std::size_t payload_bytes, std::uint64_t flags = 0) {
    write(blocks_of(user_header(1, 2, payload_bytes), flags));
    return logic.take(kContext);
  }

  void describe(std::uint32_t index, std::uint64_t word) {
    store<std::uint64_t>(&memory[16 * index], word);
  }

  std::uint64_t halt_cause() { return logic.read(kContextBlock + 8) >> 16; }
  [[nodiscard]] std::uint64_t counter(std::string_view name) const {
    return value_of(logic.counters().values(), name);
  }

  PacketPool pool;
  EventNames events;
  std::vector<std::uint8_t> memory = std::vector<std::uint8_t>(32 * kKiB);
  std::vector<std::uint64_t> announced;
  SendLogic logic{7, pool, *this, events};
  std::uint32_t next_block = 0;

 private:
  void read(BusAddress address, Bytes into) override {
    std::ranges::copy(ConstBytes{memory}.subspan(address, into.size()), into.begin());
  }
  void announce(BusAddress address, std::uint64_t word) override {
    EXPECT_EQ(address, 0x8000);
    announced.push_back(word);
  }
};

TEST_F(SendSide, APacketLeavesWithItsHcrcAndWithoutItsPbcOrPadding) {
  const auto blocks = blocks_of(user_header(1, 2, 68));
  write(ConstBytes{blocks}.first(128));
  EXPECT_FALSE(logic.has_work(kContext));
  logic.write_pio(kBody + 128, ConstBytes{blocks}.last(64));
  ASSERT_EQ(logic.next_packet(kContext)->size(), 124);

  const PacketPtr packet = logic.take(kContext).packet;
  EXPECT_TRUE(hcrc_is_right(packet->bytes()));
  kdeth::Hcrc::set(packet->bytes().data(), 0);
  EXPECT_TRUE(std::ranges::equal(packet->bytes(), ConstBytes{blocks}.subspan(8, 124)));
  EXPECT_EQ(packet->sideband.source_nic, 7);
  EXPECT_EQ(packet->sideband.source_context, kContext);
  EXPECT_EQ(counter("TxPkt"), 1);
  EXPECT_EQ(counter("TxWords"), 32);
  EXPECT_EQ(counter("DcXmitFlits"), 16);
}

TEST_F(SendSide, TheWordsOfABlockMayComeInAnyOrder) {
  const auto blocks = blocks_of(user_header(1, 2, 64));
  for (const std::uint32_t block : {0, 64}) {
    for (const std::uint32_t word : {16, 24, 0, 56, 8, 48, 40, 32}) {
      EXPECT_FALSE(logic.has_work(kContext));
      logic.write_pio((block == 0 ? kStart : kBody) + block + word,
                      ConstBytes{blocks}.subspan(block + word, 8));
    }
  }
  const PacketPtr packet = logic.take(kContext).packet;
  EXPECT_TRUE(std::ranges::equal(packet->bytes().last(64), ConstBytes{blocks}.last(64)));
}

TEST_F(SendSide, CreditsComeBackAtTheThresholdOrOnRequest) {
  send(128);
  EXPECT_THAT(announced, IsEmpty());
  send(0);
  send(0, 1 << 25);
  send(0);
  logic.write(kContextBlock + 0x20, 1);
  send(192, 1 << 25);
  EXPECT_THAT(announced, ElementsAre(0x2004, 0x1005, 0x8006, 0x300A));
}

TEST_F(SendSide, TheCreditCountWrapsAt2048) {
  for (int packet = 0; packet < 410; ++packet) ASSERT_TRUE(send(256).packet);
  EXPECT_EQ(announced.back(), 0x2002);
}

TEST_F(SendSide, EachPbcBitHasItsEffect) {
  const Outgoing plain = send(0, 1 << 24 | 1U << 31 | 0xFFFFULL << 48);
  EXPECT_TRUE(icrc_is_right(*plain.packet));
  EXPECT_FALSE(plain.packet->sideband.sc4 || plain.packet->sideband.ended_bad);
  EXPECT_EQ(bth::Fecn::get(plain.packet->bytes().data()), 0);
  EXPECT_EQ(plain.pause, CoreClocks{0});

  EXPECT_EQ(bth::Fecn::get(send(0, 1 << 22).packet->bytes().data()), 1);
  EXPECT_FALSE(icrc_is_right(*send(0, 1 << 23).packet));
  EXPECT_FALSE(hcrc_is_right(send(0, 1 << 26).packet->bytes()));
  EXPECT_FALSE(hcrc_is_right(send(0, 2 << 26).packet->bytes()));
  EXPECT_TRUE(send(0, 1 << 29).packet->sideband.ended_bad);
  EXPECT_TRUE(send(0, 1 << 30).packet->sideband.sc4);
  EXPECT_EQ(send(0, 0xABCDULL << 32).pause, CoreClocks{0xABCD});
}

TEST_F(SendSide, EachSendCheckHaltsTheContextAndLosesWhatFollows) {
  const Header good = user_header(1, 2, 8);
  const std::vector<std::pair<std::string, std::vector<std::uint8_t>>> cases{
      {"bypass", blocks_of(good, 1 << 28)},
      {"length", blocks_of(good, 1)},
      {"length", blocks_of(user_header(1, 2, 516))},
      {"length", blocks_of(user_header(1, 2, 0), 16)},  // a PBC that claims nothing
      {"vl", blocks_of(good, 1 << 12)},
      {"grh", blocks_of(Header{good}.set<lrh::Lnh>(3))},
      {"opcode", blocks_of(Header{good}.set<bth::Opcode>(0xBF))},
      {"slid", blocks_of(user_header(2, 2, 8))},
      {"pkey", blocks_of(Header{good}.set<bth::PKey>(0xFFFF))},
      {"job_key", blocks_of(Header{good}.set<kdeth::JobKey>(0x1235))},
  };
  for (const auto& [name, blocks] : cases) {
    restart();
    ASSERT_TRUE(send(0).packet) << name;
    write(blocks);
    write(blocks_of(user_header(1, 2, 0)));
    EXPECT_FALSE(logic.take(kContext).packet) << name;
    write(blocks_of(good));

    EXPECT_FALSE(logic.has_work(kContext)) << name;
    std::erase(events.names, "send_context_reset");
    EXPECT_THAT(events.names, ElementsAre("send_refused_" + name, "halt_disallowed_packet"));
    EXPECT_THAT(announced, ElementsAre(0x4801));
    EXPECT_EQ(halt_cause(), 1);
  }
  EXPECT_EQ(counter("TxDropped"), 10);
  EXPECT_EQ(counter("TxInvalLen"), 3);
  EXPECT_EQ(counter("TxHdrErr"), 7);
  EXPECT_EQ(counter("TxCtxtHalt"), 10);
  EXPECT_EQ(counter("TxCtxtReset"), 9);
  EXPECT_EQ(counter("TxHaltLoss"), 30);
}

TEST_F(SendSide, ASenderStartsWhereItsControlWordSays) {
  const std::uint32_t engine = reg::send(reg::engine_sender(1), reg::kSendCtrl);
  for (const std::uint32_t block : {std::uint32_t{kContextBlock}, engine}) {
    logic.write(block, 0x0007'0000'0008'0001);
    EXPECT_EQ(logic.read(block + 8), 7);
  }
  logic.write(engine, 0x0008'0000'0008'0001);
  EXPECT_EQ(logic.read(engine + 8), 0);
}

TEST_F(SendSide, EachBadWriteHaltsTheContextUntilItIsRestarted) {
  const auto packet = blocks_of(user_header(1, 2, 128));
  const ConstBytes bytes = packet;
  const auto begin = [&] { logic.write_pio(kStart, bytes.first(64)); };
  const std::vector<std::pair<std::uint64_t, std::function<void()>>> cases{
      {2, [&] { logic.write_pio(kBody, bytes.first(64)); }},
      {2, [&] { logic.write_pio(kStart + 64, bytes.first(64)); }},
      {2, [&] { begin(), logic.write_pio(kStart + 64, bytes.first(64)); }},
      {3, [&] { logic.write_pio(kStart, bytes.first(4)); }},
      {3, [&] { logic.write_pio(kStart, bytes.first(72)); }},
      {3, [&] { begin(), logic.write_pio(kBody + 64, bytes); }},
      {3, [&] { begin(), logic.write_pio(kBody + 72, bytes.first(64)); }},
      {4, [&] { write(bytes), write(bytes), write(bytes), write(bytes), begin(); }},
      {5, [&] { logic.write_pio(kBody + 12 * 64, bytes.first(8)); }},
  };
  for (const auto& [cause, misbehave] : cases) {
    misbehave();
    EXPECT_EQ(halt_cause(), cause);
    EXPECT_THAT(announced, ElementsAre(0x4800));
    EXPECT_EQ(pool.in_use(), 0);
    restart();
    EXPECT_TRUE(send(128).packet);
    restart();
    EXPECT_EQ(logic.read(kContextBlock + 8), 0);
  }
}

TEST_F(SendSide, AnEngineGathersAcrossDoorbellsAndTheRingsEnd) {
  const auto blocks = blocks_of(user_header(1, 2, 100));
  std::ranges::copy(blocks, &memory[0x100]);
  for (std::uint32_t first = 0; first < 6; first += 3) {
    describe(first % 4, 0x0040'0000'0000'0100);
    describe((first + 1) % 4, 0x0001'0000'0000'0140);
    describe((first + 2) % 4, 0xC063'0000'0000'0141);
    memory[16 * ((first + 2) % 4) + 8] = 9;
    logic.write(kEngineBlock + 0x30, (first + 2) % 4);
    EXPECT_EQ(logic.fetch(kEngine), 2 * 16 + 65);
    EXPECT_FALSE(logic.has_work(kEngine));
    logic.write(kEngineBlock + 0x30, (first + 3) % 4);
    logic.fetch(kEngine);

    const PacketPtr packet = logic.take(kEngine).packet;
    EXPECT_TRUE(
        std::ranges::equal(packet->bytes().subspan(56), ConstBytes{blocks}.subspan(64, 100)));
    EXPECT_EQ(packet->sideband.source_context, 9);
  }
  EXPECT_THAT(announced, ElementsAre(3, 2));
}

TEST_F(SendSide, AnEngineDropsABadPacketAndGoesOn) {
  std::ranges::copy(blocks_of(user_header(1, 2, 0)), &memory[0x100]);
  for (const std::uint64_t bad : {0x4000'0000'0000'0100ULL, 0x7FFF'0000'0000'0100ULL}) {
    logic.write(kEngineBlock, 0x0004'0001);
    describe(0, bad);
    describe(1, 0x4040'0000'0000'0100);
    logic.write(kEngineBlock + 0x30, 2);
    logic.write(kEngineBlock + 0x30, 4);  // beyond the ring
    logic.fetch(kEngine);
    EXPECT_FALSE(logic.take(kEngine).packet);
    logic.fetch(kEngine);
    EXPECT_TRUE(logic.take(kEngine).packet);
    EXPECT_FALSE(logic.has_work(kEngine));
  }
  EXPECT_EQ(counter("TxInvalLen"), 2);
  EXPECT_THAT(announced, IsEmpty());
}

}  // namespace
}  // namespace hfisim::test
