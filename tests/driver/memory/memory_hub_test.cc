#include "hfisim/driver/memory/memory_hub.h"

#include "tests/driver/conformance/rig.h"

namespace hfisim::test {
namespace {

class MemoryRig final : public DriverRig {
 public:
  DatagramDriver& open() override {
    return hub_.open([this, port = opened_++] { ++wakes[port]; });
  }
  void pass_time() override {}

  std::vector<int> wakes = std::vector<int>(3);

 private:
  MemoryHub hub_;
  std::size_t opened_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Memory, DatagramConformance, testing::Values(make_rig<MemoryRig>));

class MemoryHubTest : public PortTest {
 protected:
  MemoryHubTest() { introduce(a, b); }
  MemoryRig& rig() override { return memory; }

  MemoryRig memory;
  DatagramDriver& a = memory.open();
  DatagramDriver& b = memory.open();
};

TEST_F(MemoryHubTest, AFlushWakesTheReceiverOnce) {
  queue(a, kB, payload_of(10, 1));
  queue(a, kB, payload_of(10, 2));
  a.flush();
  a.flush();
  EXPECT_EQ(memory.wakes, (std::vector{0, 1, 0}));
}

TEST_F(MemoryHubTest, AFullPortLosesNothingAndWakesTheSenderWhenItHasRoom) {
  std::size_t sent = 0;
  while (a.send(kB, payload_of(10, sent), {})) ++sent;
  EXPECT_EQ(counter(a, "memory_busy"), 1U);
  EXPECT_EQ(memory.wakes[0], 0);

  for (std::size_t taken = 0; taken < sent; ++taken) {
    ASSERT_EQ(receive(b).bytes, payload_of(10, taken));
    ASSERT_EQ(memory.wakes[0], 1);
  }
  EXPECT_FALSE(b.poll());
}

}  // namespace
}  // namespace hfisim::test
