// The parts that the stacks share, each against a plain model of what it should do.
#include <list>
#include <map>

#include <gtest/gtest.h>

#include "hfisim/base/random.h"
#include "hfisim/host/common/buffer_pool.h"
#include "hfisim/host/common/handle_code.h"
#include "hfisim/host/common/matching.h"
#include "hfisim/host/common/pool.h"
#include "hfisim/host/common/scatter_gather.h"
#include "hfisim/host/common/timers.h"

namespace hfisim {
namespace {

bool fits(const PostedEntry& receive, const UnexpectedEntry& message) {
  const auto [source, filter] = receive.selector();
  return (source == kAnyPeer || source == message.envelope().source) &&
         (filter.tag & filter.mask) == (message.envelope().tag & filter.mask);
}

/// The newest of `own` either takes the first of `others` that fits, as `found` must, or queues.
template <class Own, class Other, class Fits>
void arrive(Matcher& matcher, std::list<Own>& own, std::list<Other>& others, Other* found,
            Fits suits) {
  const auto oldest = std::ranges::find_if(others, suits);
  ASSERT_EQ(found, oldest == others.end() ? nullptr : &*oldest);
  if (found == nullptr) {
    matcher.add(own.back());
    return;
  }
  matcher.remove(*found);
  others.erase(oldest);
  own.pop_back();
}

TEST(Matcher, AgreesWithAScanOfBothQueues) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    RandomStream random(seed, "matching");
    std::pmr::unsynchronized_pool_resource memory;
    Matcher matcher(memory);
    std::list<PostedEntry> receives;
    std::list<UnexpectedEntry> messages;
    // From one pattern to more than the unexpected queue has indexes for.
    const std::uint64_t masks = 1 + seed % 12;
    for (int step = 0; step < 600 && !HasFatalFailure(); ++step) {
      const Envelope envelope{static_cast<std::uint32_t>(random.below(3)), random.below(16)};
      if (random.chance(step / 100 % 2 == 0 ? 0.8 : 0.2)) {
        const UnexpectedEntry& message = messages.emplace_back(envelope);
        arrive(matcher, messages, receives, matcher.find_receive(envelope),
               [&](const PostedEntry& receive) { return fits(receive, message); });
      } else {
        const PostedEntry& receive =
            receives.emplace_back(step, Selector{random.chance(0.3) ? kAnyPeer : envelope.source,
                                                 {envelope.tag, ~random.below(masks)}});
        arrive(matcher, receives, messages, matcher.find_message(receive.selector()),
               [&](const UnexpectedEntry& message) { return fits(receive, message); });
      }
    }
  }
}

TEST(Matcher, FindsAReceiveToCancelByItsIdAndItsVerySelector) {
  std::pmr::unsynchronized_pool_resource memory;
  Matcher matcher(memory);
  const Selector selector{.source = 1, .filter = {.tag = 5}};
  PostedEntry first(10, selector);
  PostedEntry second(11, selector);
  matcher.add(first);
  matcher.add(second);

  EXPECT_EQ(matcher.find_posted(11, selector), &second);
  EXPECT_EQ(matcher.find_posted(12, selector), nullptr);
  EXPECT_EQ(matcher.find_posted(11, {.source = 1, .filter = kAnyTag}), nullptr);
  matcher.remove(second);
  EXPECT_EQ(matcher.find_posted(11, selector), nullptr);
  EXPECT_EQ(matcher.find_posted(10, selector), &first);
}

TEST(Timers, FireInOrderOfTimeAndThenOfArming) {
  RandomStream random(1, "timers");
  TimerQueue queue;
  std::vector<std::size_t> fired;
  std::vector<std::unique_ptr<Timer>> timers;
  timers.reserve(50);
  for (std::size_t number = 0; number < 50; ++number) {
    timers.push_back(std::make_unique<Timer>(queue, [&, number] { fired.push_back(number); }));
  }
  std::multimap<Instant, std::size_t> model;
  Instant now;
  for (int step = 0; step < 5000; ++step) {
    const std::size_t number = random.below(timers.size());
    timers[number]->cancel();
    std::erase_if(model, [&](const auto& entry) { return entry.second == number; });
    if (random.chance(0.8)) {
      timers[number]->arm(now + Duration{100});
      timers[number]->arm(model.emplace(now + Duration{random.below(40)}, number)->first);
    }
    ASSERT_EQ(queue.deadline(), model.empty() ? Deadline{} : model.begin()->first);
    now += Duration{random.below(2)};
    std::vector<std::size_t> due;
    while (!model.empty() && model.begin()->first <= now) {
      due.push_back(model.extract(model.begin()).mapped());
    }
    queue.fire_due(now);
    ASSERT_EQ(std::exchange(fired, {}), due);
  }
  timers.clear();
  EXPECT_FALSE(queue.deadline());
}

struct Item : Pooled {
  Link<Item> link{this};
};

TEST(Pool, AHandleGoesStaleWhenItsSlotIsReused) {
  Pool<Item> pool;
  Item& first = pool.make();
  const Handle old = first.handle();
  EXPECT_EQ(pool.find(old), &first);
  pool.release(first);
  EXPECT_EQ(pool.find(old), nullptr);
  const Item& second = pool.make();
  EXPECT_EQ(second.handle(), (Handle{old.index, old.reuse + 1}));
  EXPECT_EQ(pool.find(old), nullptr);
  EXPECT_EQ(pool.find({.index = 1}), nullptr);
  EXPECT_EQ(pool.in_use(), 1U);
}

TEST(HandleCode, PutsTheReuseCountAboveTheIndex) {
  Pool<Item> pool(0x1234'5678);
  pool.make();
  const Item& second = pool.make();
  EXPECT_EQ((HandleCode<24, 8>::of(second)), 0x7800'0001U);
  EXPECT_EQ((HandleCode<22, 10, 1>::of(second)), 0x9E00'0002U);
  EXPECT_EQ(ClaimCode::of(second), 0x1234'5678'0000'0002U);
  EXPECT_EQ(ClaimCode::find(pool, 0x1234'5678'0000'0002U), &second);
}

TEST(HandleCode, FindsOnlyTheLiveItemAcrossTheWrapOfItsCount) {
  using Code = HandleCode<24, 8, 1>;
  Pool<Item> pool(255);
  Item& first = pool.make();
  EXPECT_EQ(Code::find(pool, 0xFF00'0001), &first);
  pool.release(first);
  EXPECT_EQ(Code::find(pool, 0xFF00'0001), nullptr);

  const Item& second = pool.make();
  EXPECT_EQ(Code::of(second), 1U);
  EXPECT_EQ(Code::find(pool, 1), &second);
  for (const std::uint32_t word : {0xFF00'0001U, 0U, 2U})
    EXPECT_EQ(Code::find(pool, word), nullptr);
}

TEST(LinkedList, AnItemLeavesWhenItMovesOrIsDestroyed) {
  Pool<Item> pool;
  LinkedList<Item> list;
  LinkedList<Item> other;
  for (int count = 0; count < 4; ++count) list.push_back(pool.make().link);
  list.push_front(list.front()->link);
  for (Item& item : list) {
    if (item.handle().index == 0) other.push_back(item.link);
    if (item.handle().index == 2) pool.release(item);
  }
  std::vector<std::uint32_t> left;
  for (const Item& item : list) left.push_back(item.handle().index);
  EXPECT_EQ(left, (std::vector<std::uint32_t>{1, 3}));
  EXPECT_EQ(other.front(), other.back());
}

TEST(BufferPool, RecyclesBuffersAndAlignsLargeOnes) {
  BufferPool pool;
  const std::uint8_t* first = pool.take(5000).bytes().data();
  const Buffer again = pool.take(8000);
  EXPECT_EQ(again.bytes().data(), first);
  EXPECT_GE(again.bytes().size(), 8000U);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(first) % kPageBytes, 0U);
  EXPECT_NE(pool.take(8000).bytes().data(), first);
}

TEST(ScatterGather, StopsWhenEitherSideRunsOut) {
  const std::array<std::uint8_t, 4> source{1, 2, 3, 4};
  const std::array<ConstBytes, 3> from{ConstBytes(source).last(1), ConstBytes{}, source};
  std::array<std::uint8_t, 3> flat{};
  gather(from, flat);
  EXPECT_EQ(flat, (std::array<std::uint8_t, 3>{4, 1, 2}));
  std::array<std::uint8_t, 5> target{};
  scatter(flat, std::array{Bytes(target).last(2), Bytes{}, Bytes(target).first(2)});
  EXPECT_EQ(target, (std::array<std::uint8_t, 5>{2, 0, 0, 4, 1}));
}

}  // namespace
}  // namespace hfisim
