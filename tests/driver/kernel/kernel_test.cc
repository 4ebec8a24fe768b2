// Configuration, the bus map and TID programming.
#include <cerrno>
#include <map>

#include <gmock/gmock.h>

#include "hfisim/base/errors.h"
#include "hfisim/driver/kernel/kernel_driver.h"

namespace hfisim::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

TEST(HfiSettings, ValidationNamesTheKeyAndItsValue) {
  const auto refuses = [](const HfiConfig& config, const char* start) {
    EXPECT_THAT([&] { validate(config, 64); }, ThrowsMessage<InputError>(StartsWith(start)));
  };
  refuses({.header_queue_entries = 416}, "nic.header_queue_entries = 416: ");
  refuses({.eager_buffer_bytes = 8192}, "nic.eager_buffer_size = 8192: ");
  refuses({.page_runs = {}}, "nic.page_runs = []: ");
  refuses({.nodes_per_nic = 32}, "nic.nodes_per_nic = 32: ");

  EXPECT_NO_THROW(validate({.nodes_per_nic = 31}, 64));
  EXPECT_NO_THROW(validate({.nodes_per_nic = 32}, 31));
  EXPECT_NO_THROW(
      validate({.header_queue_entries = 416, .header_queue_mode = HeaderQueueMode::kTail}, 2));
}

TEST(HfiSettings, AContextIsItsQueueItsBuffersAndThreePages) {
  EXPECT_EQ(mapped_bytes({}), 256 * kKiB + 8 * kMiB + 3 * kPageBytes);
}

TEST(Bus, AddressesDependOnlyOnTheOrderAndSizeOfMappings) {
  std::vector<std::uint8_t> one(5000);
  std::vector<std::uint8_t> other(5000);
  BusMap first;
  BusMap second;
  EXPECT_EQ(first.map(one, 1), second.map(other, 1));
  EXPECT_EQ(first.map(other, 2), 0x1'0000'3000);
  const BusMap::Region& region = first.resolve(0x1'0000'3000 + 4999, 1, true);
  EXPECT_EQ(region.host_at(0x1'0000'3000 + 4999), &other.back());
  EXPECT_EQ(region.owner, 2);
}

TEST(Bus, AStrayAccessFailsTheRun) {
  std::vector<std::uint8_t> memory(100);
  BusMap bus;
  const BusAddress kept = bus.map_read_only(memory, 1);
  const BusAddress freed = bus.map(memory, 1);
  bus.unmap(freed);
  const auto fails = [&](BusAddress address, std::uint64_t length, bool is_write, const char* why) {
    EXPECT_THAT([&] { static_cast<void>(bus.resolve(address, length, is_write)); },
                ::testing::AllOf(ThrowsMessage<CheckFailure>(HasSubstr(why)),
                                 ::testing::Throws<CheckFailure>(::testing::Property(
                                     &CheckFailure::check, ::testing::StrEq("dma")))));
  };
  fails(0, 1, false, "not mapped");
  fails(freed, 1, true, "no longer");
  fails(kept + 1, 100, false, "too near the end");
  fails(kept, 1, true, "only for reading");

  for (int round = 0; round < 1000; ++round) bus.unmap(bus.map(memory, 1));
  fails(freed, 1, true, "no longer");
  EXPECT_EQ(bus.resolve(kept, 100, false).host, memory.data());
}

class Tids : public ::testing::Test, private Chip {
 protected:
  /// Context 1's expected range follows the kernel's 8 eager entries and its own 32.
  static constexpr std::uint32_t kFirstEntry = 0x1200000 + 8 * 40;

  TidTable& open(const HfiConfig& config) {
    kernel.emplace(static_cast<Chip&>(*this), bus, config, 1, events, [](std::uint32_t) {});
    return kernel->open_context(context_memory.bytes()).tids();
  }

  std::vector<std::uint32_t> update(TidTable& tids, std::size_t pages, std::size_t most = 64) {
    std::vector<std::uint32_t> words(most);
    last = tids.update(buffer.bytes().first(pages * kPageBytes), words);
    words.resize(last.tids);
    return words;
  }

  BusAddress address_in(std::uint32_t entry) {
    return rcvarray::RtAddr::get(registers.at(kFirstEntry + 8 * entry)) << 12;
  }

  ZeroPages context_memory{mapped_bytes({})};
  ZeroPages buffer{8 * kMiB};
  BusMap bus;
  NoEvents events;
  std::map<std::uint32_t, std::uint64_t> registers;
  std::function<void()> on_read = [] {};
  std::optional<KernelDriver> kernel;
  TidUpdate last;

 private:
  void write(std::uint32_t address, std::uint64_t value) override { registers[address] = value; }
  std::uint64_t read(std::uint32_t /*address*/) override {
    on_read();
    return 0;
  }
};

TEST_F(Tids, RunsAreCutLargestFirstAndStartOverWithEachRegistration) {
  TidTable& tids = open({.page_runs = {7, 16}});
  EXPECT_THAT(update(tids, 26),
              ElementsAre(0x00100004, 0x00200002, 0x00500001, 0x00600010, 0x00900002, 0x00A00001));
  EXPECT_EQ(last.length_bytes, 26 * kPageBytes);
  EXPECT_EQ(registers.at(kFirstEntry + 8 * 3) >> 36, 0x8000005);
  EXPECT_EQ(bus.resolve(address_in(3), 64 * kKiB, true).host, &buffer.bytes()[7 * kPageBytes]);
  EXPECT_NE(address_in(3), address_in(2) + kPageBytes);
  EXPECT_THAT(update(tids, 4), ElementsAre(0x00D00004));
}

TEST_F(Tids, NoEntryIsLargerThanTwoMebibytes) {
  EXPECT_THAT(update(open({.page_runs = {2000}}), 1025),
              ElementsAre(0x00100200, 0x00200200, 0x00500001));
}

TEST_F(Tids, WholePairsGoFirstAndAFullTableCoversWhatItCan) {
  TidTable& tids = open({.expected_entries = 8, .page_runs = {1}});
  EXPECT_THAT(update(tids, 5, 1), ElementsAre(0x00100001));
  EXPECT_THAT(update(tids, 2), ElementsAre(0x00500001, 0x00600001));
  const auto rest = update(tids, 9);
  EXPECT_THAT(rest, ElementsAre(0x00900001, 0x00A00001, 0x00D00001, 0x00E00001, 0x00200001));
  EXPECT_EQ(last.length_bytes, 5 * kPageBytes);
  EXPECT_TRUE(update(tids, 1).empty());
  EXPECT_EQ(tids.free(rest), 0);
  EXPECT_EQ(update(tids, 9), rest);
}

TEST_F(Tids, PagesStayMappedUntilTheInvalidationHasLanded) {
  TidTable& tids = open({});
  const auto words = update(tids, 1);
  const BusAddress address = address_in(0);
  int reads = 0;
  on_read = [&] {
    ++reads;
    EXPECT_EQ(registers.at(kFirstEntry), 1ULL << 63);
    EXPECT_NO_THROW(static_cast<void>(bus.resolve(address, 1, true)));
  };
  EXPECT_EQ(tids.free(words), 0);
  EXPECT_EQ(reads, 1);
  EXPECT_THROW(static_cast<void>(bus.resolve(address, 1, true)), CheckFailure);
}

TEST_F(Tids, OnlyAnEntryInUseCanBeFreed) {
  TidTable& tids = open({.expected_entries = 8});
  const std::uint32_t word = update(tids, 32).front();
  for (const std::uint32_t bad : {0x00000010U, 0x00300020U, 0x00500010U, 0xFFE00010U}) {
    EXPECT_EQ(tids.free(std::array{bad}), EINVAL) << bad;
  }
  EXPECT_EQ(tids.entries_in_use(), 2);
  EXPECT_EQ(tids.free(std::array{word, word}), EINVAL);
  EXPECT_EQ(tids.entries_in_use(), 1);
}

}  // namespace
}  // namespace hfisim::test
