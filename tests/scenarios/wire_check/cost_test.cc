// A long run costs the checker no more memory than a short one.
#include <cstdlib>
#include <new>

#include <gtest/gtest.h>

#include "tests/scenarios/wire_check/exchange.h"

namespace {
std::size_t allocations = 0;
}  // namespace

void* operator new(std::size_t size) {
  ++allocations;
  void* memory = std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace hfisim::wire_check {
namespace {

TEST(Cost, IsNoAllocationOnceTheTrafficIsSteady) {
  Exchange exchange("loss_tid_nak");
  exchange.erase_after(exchange.at(Opcode::kExpTidCompletion));
  const auto checker = exchange.play();
  std::erase_if(exchange.steps, [](const Step& step) { return step.psm().is_connection(); });

  // The same transfer again: one more PSN from A, two from B, and the tidflow's next window.
  const auto again = [&] {
    for (Step& step : exchange.steps) {
      const PsmPacket packet = step.psm();
      if (packet.is_grant()) step.add<field::RdGenc>(1);
      if (packet.opcode() == Opcode::kErrChkGen) step.add<field::RdGenc>(1);
      if (packet.opcode() == Opcode::kExpTid) {
        step.add<field::DataRdGenc>(1);
      } else if (packet.flow() == 0) {
        step.add<bth::Psn>(1 + step.src).add<field::Ack>(1 + step.dst);
      }
    }
    exchange.play(*checker);
  };
  again();
  const std::size_t warm = allocations;
  for (int round = 0; round < 1000; ++round) again();

  EXPECT_EQ(allocations, warm);
  EXPECT_EQ(checker->tally().excused, 0);
  EXPECT_EQ(checker->recovery(1).recovered, 1002);
}

}  // namespace
}  // namespace hfisim::wire_check
