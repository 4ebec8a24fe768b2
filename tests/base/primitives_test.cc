#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <string_view>

#include <gtest/gtest.h>

#include "hfisim/base/layout/crc.h"
#include "hfisim/base/layout/header.h"
#include "hfisim/base/packet.h"
#include "hfisim/base/random.h"
#include "hfisim/base/wrapping.h"

namespace hfisim {
namespace {

constexpr std::size_t kFecnBit = 12 * 8 + 7;

Packet counting_packet(std::size_t size) {
  Packet packet;
  packet.resize(size);
  std::iota(packet.bytes().begin(), packet.bytes().end(), 1);
  insert_hcrc(packet.bytes());
  return packet;
}

Packet with_bit_flipped(Packet packet, std::size_t bit) {
  packet.bytes()[bit / 8] ^= static_cast<std::uint8_t>(1U << bit % 8);
  return packet;
}

TEST(Crc, IcrcHasTheCheckValueOfCrc32c) {
  const std::array<std::uint8_t, 9> digits{'1', '2', '3', '4', '5', '6', '7', '8', '9'};
  EXPECT_EQ(compute_icrc(digits), 0xE3069283);
}

TEST(Crc, HcrcCatchesEachBitOfTheFirst28BytesButFecn) {
  const Packet packet = counting_packet(64);
  for (std::size_t bit = 0; bit < 8 * packet.size(); ++bit) {
    const bool covered = bit < 8 * std::size_t{28} && bit != kFecnBit;
    EXPECT_EQ(hcrc_is_right(with_bit_flipped(packet, bit).bytes()), !covered) << bit;
  }
}

TEST(Crc, IcrcCatchesEachBitButFecn) {
  Packet packet = counting_packet(100);
  seal(packet);
  for (std::size_t bit = 0; bit < 8 * packet.size(); ++bit) {
    EXPECT_EQ(icrc_is_right(with_bit_flipped(packet, bit)), bit == kFecnBit) << bit;
  }
}

TEST(Crc, SealingAgainDoesNotHideDamage) {
  Packet packet = counting_packet(100);
  EXPECT_TRUE(icrc_is_right(packet));
  seal(packet);
  packet.resize(96);
  seal(packet);
  EXPECT_FALSE(icrc_is_right(packet));
}

TEST(Crc, APacketTooShortForAnHcrcHasNoRightOne) {
  EXPECT_FALSE(hcrc_is_right(counting_packet(0).bytes()));
  EXPECT_FALSE(hcrc_is_right(counting_packet(27).bytes()));
  EXPECT_TRUE(hcrc_is_right(counting_packet(28).bytes()));
}

using Narrow = Wrapping<11, struct NarrowTag>;
using Wide = Wrapping<32, struct WideTag>;

TEST(Wrapping, StepsAcrossTheWrapBothWays) {
  EXPECT_EQ(Narrow{2047}.next().value(), 0);
  EXPECT_EQ((Narrow{2040} + 10).value(), 2);
  EXPECT_EQ((Narrow{2} - 10).value(), 2040);
  EXPECT_EQ(Wide{0xFFFFFFFF}.next().value(), 0);
}

TEST(Wrapping, MeasuresForwardAndTheShorterWay) {
  EXPECT_EQ(Narrow{2}.steps_from(Narrow{2040}), 10);
  EXPECT_EQ(Narrow{2040}.steps_from(Narrow{2}), 2038);
  EXPECT_EQ(Narrow{2040}.ahead_of(Narrow{2}), -10);
  EXPECT_EQ(Narrow{1023}.ahead_of(Narrow{0}), 1023);
  EXPECT_EQ(Narrow{1024}.ahead_of(Narrow{0}), -1024);
  EXPECT_EQ(Wide{0xFFFFFFFF}.ahead_of(Wide{1}), -2);
}

TEST(RandomStream, MixesAsSplitMix64Does) {
  // That generator's first output from a seed of 0.
  EXPECT_EQ(mix_bits(0x9E3779B97F4A7C15), 0xE220A8397B1DCDAF);
}

TEST(RandomStream, DependsOnSeedNameAndIndexAndNothingElse) {
  const auto first = [](std::uint64_t seed, std::string_view name, std::uint64_t index) {
    return RandomStream(seed, name, index).next();
  };
  const std::set<std::uint64_t> draws{first(1, "ab", 0), first(1, "ab", 0), first(2, "ab", 0),
                                      first(1, "ba", 0), first(1, "a", 0),  first(1, "ab", 1)};
  EXPECT_EQ(draws.size(), 5);
}

TEST(RandomStream, DrawsEvenly) {
  RandomStream random(1, "even");
  std::array<int, 5> faces{};
  int hits = 0;
  for (int draw = 0; draw < 10'000; ++draw) {
    ++faces.at(random.below(faces.size()));
    hits += random.chance(0.05) ? 1 : 0;
    ASSERT_FALSE(random.chance(0));
    ASSERT_TRUE(random.chance(1));
  }
  // Four standard deviations.
  for (const int count : faces) EXPECT_NEAR(count, 2000, 160);
  EXPECT_NEAR(hits, 500, 88);
}

TEST(PacketPool, ReusesAPacketWithItsSidebandCleared) {
  PacketPool pool;
  PacketPtr packet = pool.make(100);
  packet->sideband = {.crc = 7, .ecc_error = true};
  const Packet* first = packet.get();
  EXPECT_EQ(pool.in_use(), 1);
  packet.reset();
  EXPECT_EQ(pool.in_use(), 0);

  packet = pool.make(10);
  EXPECT_EQ(packet.get(), first);
  EXPECT_EQ(packet->size(), 10);
  EXPECT_FALSE(packet->sideband.crc);
  EXPECT_FALSE(packet->sideband.ecc_error);
}

TEST(PacketPool, AClonedPacketIsEqualButApart) {
  PacketPool pool;
  const PacketPtr original = pool.make(counting_packet(70).bytes());
  original->sideband.sc4 = true;
  const PacketPtr copy = pool.clone(*original);
  EXPECT_TRUE(std::ranges::equal(copy->bytes(), original->bytes()));
  EXPECT_TRUE(copy->sideband.sc4);

  copy->bytes()[0] = 99;
  EXPECT_EQ(original->bytes()[0], 1);
  EXPECT_EQ(pool.in_use(), 2);
}

}  // namespace
}  // namespace hfisim
