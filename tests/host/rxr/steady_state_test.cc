// The stack's use of the heap, seen by replacing this program's operator new.
#include <array>
#include <cstdlib>
#include <new>

#include <gtest/gtest.h>

#include "hfisim/driver/memory/memory_hub.h"
#include "hfisim/host/rxr/endpoint.h"

namespace {

std::size_t allocations = 0;

void* allocate(std::size_t size, std::size_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(alignment, alignof(std::max_align_t)), size) != 0) {
    throw std::bad_alloc();
  }
  return memory;
}

}  // namespace

void* operator new(std::size_t size) { return allocate(size, 0); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return allocate(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

namespace hfisim::rxr {
namespace {

TEST(SteadyState, MessagesWritesReadsAndAtomicsAllocateNothing) {
  MemoryHub hub;
  NoEvents events;
  const auto open = [&](PeerId self) {
    return make_endpoint(
        {}, {.datagrams = &hub.open([] {}), .self = self, .events = &events, .seed = self});
  };
  const std::array nodes{open(0), open(1)};
  Instant now;
  const auto complete = [&](int operations) {
    for (int passes = 0; operations > 0; ++passes, now += std::chrono::microseconds{1}) {
      ASSERT_LT(passes, 1000);
      for (const auto& node : nodes) {
        node->progress(now);
        for (; const auto completion = node->next_completion(); --operations) {
          ASSERT_EQ(completion->status, Status::kOk);
        }
      }
    }
  };
  for (const PeerId id : {0, 1}) nodes[id]->connect(0, 1 - id, nodes[1 - id]->address_for(id), now);
  complete(2);

  std::vector<std::uint8_t> near(200000);
  std::vector<std::uint8_t> far(near.size());
  nodes[1]->remote_memory()->keys().expose(1, 0, far, {true, true});
  const auto play = [&] {
    for (int round = 0; round < 20; ++round) {
      for (const std::size_t size : {8, 30000, 200000}) {
        const std::array<ConstBytes, 1> from{Bytes(near).first(size)};
        const std::array<Bytes, 1> into{Bytes(near).first(size)};
        const std::array<Bytes, 1> room{far};
        const std::array range{RemoteRange{0, size, 1}};
        nodes[0]->send({0, 1, from}, now);
        if (round % 2 == 0 && size < 200000) complete(1);  // unexpected
        nodes[1]->receive({0, 0, room}, now);
        complete(round % 2 == 0 && size < 200000 ? 1 : 2);
        nodes[0]->remote_memory()->write({0, 1, from}, range, now);
        nodes[0]->remote_memory()->read({0, 1, into}, range, now);
        if (size == 8)
          nodes[0]->atomics()->atomic({.peer = 1, .operands = from[0], .target = range}, now);
        complete(size == 8 ? 3 : 2);
      }
    }
  };

  const std::size_t at_start = allocations;
  play();
  const std::size_t warmed_up = allocations;
  play();
  EXPECT_EQ(allocations, warmed_up);
  EXPECT_GT(warmed_up, at_start);
}

}  // namespace
}  // namespace hfisim::rxr
