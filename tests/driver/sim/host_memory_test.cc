// The direct pointers that a NIC keeps never outlive or outgrow their mappings.
#include "hfisim/driver/sim/host_memory.h"

#include <array>

#include <gtest/gtest.h>

#include "hfisim/base/errors.h"
#include "hfisim/model/systemc/dma_port.h"

namespace hfisim::test {
namespace {

struct Initiator : sc_core::sc_module {
  explicit Initiator(const sc_core::sc_module_name& name) : sc_module(name) {}
  InitiatorSocket socket{"socket"};
  DmaPort port{socket, Blocking::kNever};
};

class KeptPointers : public testing::Test {
 protected:
  void SetUp() override {
    nic.socket.bind(memory.socket);
    simulation.run();
    nic.port.write(address, word);
    nic.port.read(address, word);
    ASSERT_EQ(host[0], 7);
  }
  void TearDown() override { simulation.end(); }

  void expect_refused(BusAddress at) {
    EXPECT_THROW(nic.port.write(at, word), CheckFailure);
    EXPECT_THROW(nic.port.read(at, word), CheckFailure);
  }

  static constexpr std::uint32_t kOwner = 1;
  Simulation simulation;
  BusMap map;
  HostMemory memory{"memory", map};
  Initiator nic{"nic"};
  std::array<std::uint8_t, 64> host{};
  std::array<std::uint8_t, 8> word{7};
  BusAddress address = map.map(host, kOwner);
};

TEST_F(KeptPointers, GoWithTheirMapping) {
  map.unmap(address);
  expect_refused(address);
}

TEST_F(KeptPointers, GoWithTheirOwner) {
  map.unmap_all(kOwner);
  expect_refused(address);
}

TEST_F(KeptPointers, EndWhereTheMappingDoes) {
  nic.port.write(address + host.size() - word.size(), word);
  expect_refused(address + host.size() - word.size() + 1);
  expect_refused(address - 1);
}

TEST_F(KeptPointers, ForReadingAllowNoWrite) {
  const BusAddress read_only = map.map_read_only(host, kOwner);
  nic.port.read(read_only, word);
  EXPECT_THROW(nic.port.write(read_only, word), CheckFailure);
}

}  // namespace
}  // namespace hfisim::test
