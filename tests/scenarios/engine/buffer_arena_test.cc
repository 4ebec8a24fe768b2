#include "hfisim/scenarios/engine/traffic/buffer_arena.h"

#include <map>

#include <gtest/gtest.h>

#include "hfisim/base/random.h"

namespace hfisim::test {
namespace {

TEST(BufferArena, PlacesEachBufferAsAskedAndApartFromTheRest) {
  BufferArena arena;
  RandomStream random(1, "arena");
  std::map<std::uint8_t*, std::size_t> live;
  for (int step = 0; step < 2000; ++step) {
    const std::size_t length = 128 + (std::size_t{1} << random.below(23));
    const std::size_t offset = random.below(2) * (kPageBytes - 1);
    const Bytes taken = arena.take(length, offset);
    ASSERT_EQ(taken.size(), length);
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(taken.data()) % kPageBytes, offset);
    ASSERT_TRUE(live.emplace(taken.data(), length).second);
    const std::uint8_t* end = nullptr;
    for (const auto& [start, bytes] : live) {
      ASSERT_LE(end, start);
      end = start + bytes;
    }
    if (live.size() < 200) continue;
    const auto gone = live.extract(std::next(live.begin(), static_cast<int>(random.below(200))));
    arena.give_back({gone.key(), gone.mapped()});
  }
  for (const auto& [start, bytes] : live) arena.give_back({start, bytes});
}

TEST(BufferArena, PacksBuffersThatWantNoPlaceInAPage) {
  BufferArena arena;
  const Bytes first = arena.take(100, 5, 64);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(first.data()) % 64, 5);
  EXPECT_EQ(arena.take(100, 5, 64).data(), first.data() + 128);
  arena.give_back(first, 64);
  EXPECT_NE(arena.take(100, 5).data(), first.data());
  EXPECT_EQ(arena.take(100, 5, 64).data(), first.data());
}

TEST(BufferArena, ReusesWhatIsGivenBack) {
  BufferArena arena;
  const Bytes first = arena.take(200, 8);
  const Bytes second = arena.take(200, 8);
  arena.give_back(first);
  arena.give_back(second);
  EXPECT_EQ(arena.take(200, 8).data(), second.data());
  EXPECT_EQ(arena.take(200, 8).data(), first.data());
}

}  // namespace
}  // namespace hfisim::test
