// Bytes and their timing, from one host's port to another's.
#include <cerrno>

#include <gmock/gmock.h>

#include "hfisim/base/layout/tid.h"
#include "hfisim/base/layout/tidflow.h"
#include "hfisim/driver/kernel/zero_pages.h"
#include "tests/driver/sim/cluster_fixture.h"

namespace hfisim::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

using Transfer = ClusterTest;

TEST_F(Transfer, PioPacketsArriveWholeAcrossTheRingsEnd) {
  nic.pio_credits = 16;
  build();
  const auto data = pattern(100 * 300);
  load(0, [&](Process& self) {
    for (std::size_t at = 0; at < data.size(); at += 300) {
      self.send_pio(self.header_to(2, 300), ConstBytes{data}.subspan(at, 300));
    }
  });
  load(1, [&](Process& self) {
    for (int packet = 0; packet < 100; ++packet) EXPECT_EQ(rhf::Errors::get(self.receive().rhf), 0);
    EXPECT_EQ(self.received, data);
  });
  cluster->run();

  EXPECT_EQ(finished, 2);
  EXPECT_EQ(pool.in_use(), 0);
  EXPECT_THAT(events.names, IsEmpty());
}

TEST_F(Transfer, AnSdmaRequestLargerThanTheDescriptorRingArrivesPaddedWithZeros) {
  nic.mtu_bytes = 256;
  nic.header_queue_entries = 8192;
  build();
  auto data = pattern(5000 * 256 + 1);
  load(0, [&](Process& self) { self.await(self.submit(self.header_to(2, 0), data)); });
  std::vector<std::uint8_t> received;
  load(1, [&](Process& self) {
    for (std::uint32_t psn = 0; psn < 5001; ++psn) {
      ASSERT_EQ(self.receive().header.get<bth::Psn>(), psn);
    }
    received = self.received;
  });
  cluster->run();

  data.insert(data.end(), 3, 0);
  EXPECT_EQ(finished, 2);
  EXPECT_TRUE(received == data);
  EXPECT_THAT(cluster->held(0), IsEmpty());
}

}  // namespace
}  // namespace hfisim::test
