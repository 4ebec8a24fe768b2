#include <algorithm>
#include <set>

#include <gtest/gtest.h>

#include "hfisim/scenarios/engine/trace/ladder.h"
#include "hfisim/scenarios/engine/trace/plots.h"

namespace hfisim {
namespace {

using namespace std::chrono_literals;

std::int64_t number(const Value& value) { return std::get<std::int64_t>(value.data); }

std::vector<std::int64_t> all_nodes(const Table& chart, std::string_view name) {
  std::vector<std::int64_t> values;
  const auto& plot = member_as<Table>(member_as<Table>(chart, "plots"), name);
  for (const Value& value : member_as<List>(plot, "all")) values.push_back(number(value));
  return values;
}

TEST(Ladder, KeepsBothEndsAndARareKindAmongNoiseAndCountsTheRest) {
  constexpr std::int64_t kPackets = 40'000;
  constexpr std::int64_t kRare = 25'050;
  std::int64_t finals = 0;
  Ladder ladder([&finals](const LadderRow& /*row*/) { ++finals; });
  for (std::uint64_t id = 1; id <= kPackets; ++id) {
    ladder.add({.id = id, .opcode = "DATA"});
    if (id % 100 == 0) ladder.highlight(id, "noise");
    if (id == kRare + 500) ladder.highlight(kRare, "rare");  // as news of a packet comes: late
  }

  const List rows = ladder.finish(Instant{});
  std::set<std::int64_t> kept;
  std::int64_t next = 1;
  for (const Value& value : rows) {
    const auto& row = std::get<Table>(value.data);
    if (const Value* const id = find(row, "id")) {
      ASSERT_EQ(number(*id), next);
      kept.insert(next++);
    } else {
      ASSERT_EQ(number(member(row, "first")), next);
      next += number(member(member_as<Table>(row, "opcodes"), "DATA"));
    }
  }
  EXPECT_EQ(next, kPackets + 1);
  EXPECT_EQ(finals, kPackets);
  EXPECT_LE(kept.size(), Ladder::kOpeningRows + Ladder::kMiddleRows + Ladder::kRecentRows);
  for (const std::int64_t id : {std::int64_t{1}, kRare - 10, kRare, kRare + 10, kPackets}) {
    EXPECT_TRUE(kept.contains(id)) << id;
  }
  EXPECT_FALSE(kept.contains(kRare + 50));
}

TEST(Plots, KeepABriefPeakAndABriefDipAndEveryByte) {
  Plots plots(50us);
  for (std::uint32_t step = 0; step < 50'000; ++step) {
    const Duration busy = plots.advance(Instant{step * 100ns});
    plots.set("queue", Plots::Fold::kHighest, static_cast<std::uint32_t>(step % 20),
              step == 12'345 ? 900 : 1, 1000);
    plots.set("credits", Plots::Fold::kLowest, 0, step == 23'456 ? 0 : 50, 50);
    plots.add("bytes", 0, busy, 8);
  }
  const Table chart = plots.finish(Instant{});

  const std::vector<std::int64_t> queue = all_nodes(chart, "queue");
  EXPECT_LE(queue.size(), Plots::kMostColumns);
  EXPECT_EQ(std::ranges::max(queue), 900);
  EXPECT_EQ(queue.back(), 1);
  EXPECT_EQ(std::ranges::min(all_nodes(chart, "credits")), 0);
  std::int64_t bytes = 0;
  for (const std::int64_t in_column : all_nodes(chart, "bytes")) bytes += in_column;
  EXPECT_EQ(bytes, 400'000);
}

TEST(Plots, LeaveTrafficItsRoomBesideManyTimeouts) {
  Plots plots(50us);
  Duration traffic{0};
  Duration whole{0};
  for (int step = 0; step < 1000; ++step) traffic = plots.advance(Instant{step * 100ns});
  for (int retry = 1; retry <= 500; ++retry) whole = plots.advance(Instant{retry * 160ms});
  EXPECT_GT(2 * traffic, whole);
}

}  // namespace
}  // namespace hfisim
