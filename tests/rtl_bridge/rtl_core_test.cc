#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtkwave/fstapi.h>

#include "hfisim/base/errors.h"
#include "hfisim/base/layout/receive_registers.h"
#include "hfisim/model/logic/receive/model_receive_core.h"
#include "hfisim/rtl_bridge/check/random_check.h"
#include "hfisim/rtl_bridge/rtl_library.h"

namespace hfisim {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

constexpr std::uint64_t kCyclePs = 1242;
constexpr std::uint64_t kHalfCyclePs = 621;

/// Calls a core when it asks to be called, as the NIC does.
class Nic : public RetireSink {
 public:
  explicit Nic(std::unique_ptr<ReceiveCore> its_core) : core(std::move(its_core)) {}

  void run() {
    for (auto next = core->advance(now, *this); next; next = core->advance(now, *this)) {
      now = *next;
      ++calls;
    }
  }
  void write(std::uint32_t address, std::uint64_t value) {
    core->submit(RegisterAccess{address, true, value}, now);
    run();
  }
  /// Context 0, with 32 entries of 2 dwords. An all-zero header is an IB packet, and goes there.
  void open_kernel_context(std::uint64_t control = 0) {
    write(reg::kernel(0, reg::kRcvHdrCnt), 1);
    write(reg::kernel(0, reg::kRcvHdrEntSize), 1);
    write(reg::kernel(0, reg::kRcvCtxtCtrl), reg::ctxt_ctrl::Enable::kMask | control);
  }
  void send(int packets) {
    for (int packet = 0; packet < packets; ++packet) core->submit(Arrival{}, now);
    run();
  }

  void retire_packet(const Delivery& /*delivery*/) override { packet_times.push_back(now); }
  void retire_access(std::uint64_t /*value*/) override { access_times.push_back(now); }
  void packet_stalled(bool /*for_eager_space*/) override { ++stalls; }

  std::unique_ptr<ReceiveCore> core;
  CoreClocks now{0};
  std::vector<CoreClocks> packet_times;
  std::vector<CoreClocks> access_times;
  int stalls = 0;
  int calls = 0;
};

using Changes = std::map<std::uint64_t, std::uint64_t>;

/// The changes of a signal, by time in picoseconds.
Changes changes_of(const std::string& path, const std::string& signal) {
  Changes changes;
  void* reader = fstReaderOpen(path.c_str());
  if (reader == nullptr) return changes;
  EXPECT_EQ(fstReaderGetTimescale(reader), -12);
  std::string scope;
  while (const fstHier* item = fstReaderIterateHier(reader)) {
    if (item->htyp == FST_HT_SCOPE) scope = fstReaderPushScope(reader, item->u.scope.name, nullptr);
    if (item->htyp == FST_HT_UPSCOPE) scope = fstReaderPopScope(reader);
    if (item->htyp == FST_HT_VAR && scope + "." + item->u.var.name == signal) {
      fstReaderSetFacProcessMask(reader, item->u.var.handle);
    }
  }
  fstReaderIterBlocks(
      reader,
      [](void* into, std::uint64_t time, fstHandle, const unsigned char* value) {
        (*static_cast<Changes*>(into))[time] =
            std::stoull(reinterpret_cast<const char*>(value), nullptr, 2);
      },
      &changes, nullptr);
  fstReaderClose(reader);
  return changes;
}

class RtlCoreTest : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(waves); }

  Nic nic(const RtlCoreOptions& options = {.back_pressure = BackPressure::kNone}) {
    return Nic(library.make_core(options));
  }
  std::vector<CoreClocks> times_of_a_burst(const RtlCoreOptions& options) {
    Nic busy = nic(options);
    busy.open_kernel_context();
    busy.send(200);
    return busy.packet_times;
  }

  RtlLibrary library{HFISIM_RTL_LIBRARY};
  std::string waves = ::testing::TempDir() + "hfisim-waves-" + std::to_string(getpid()) + ".fst";
};

TEST_F(RtlCoreTest, TheModelsDefaultTimingIsTheRtls) {
  Nic rtl = nic();
  rtl.open_kernel_context();
  const CoreClocks sent = rtl.now;
  rtl.send(21);

  const ReceiveCoreTiming model;
  EXPECT_EQ(rtl.access_times[0].count(), model.access.count());
  EXPECT_EQ((rtl.packet_times[0] - sent).count(), model.depth.count());
  EXPECT_EQ((rtl.packet_times[20] - rtl.packet_times[0]).count(), 20 * model.interval.count());
}

TEST_F(RtlCoreTest, TheClockStandsStillBetweenPackets) {
  Nic rtl = nic();
  rtl.send(1);
  const int calls_for_one = rtl.calls;
  rtl.now += CoreClocks{1'000'000'000'000};
  rtl.send(1);

  EXPECT_EQ(rtl.packet_times.size(), 2);
  EXPECT_EQ(rtl.calls, 2 * calls_for_one);
}

TEST_F(RtlCoreTest, TheClockStandsStillDuringAStallUntilTheHostEndsIt) {
  Nic rtl = nic({.seed = 3});
  rtl.open_kernel_context(reg::ctxt_ctrl::DontDropRhqFull::kMask);
  rtl.send(50);
  EXPECT_EQ(rtl.packet_times.size(), 31);
  EXPECT_EQ(rtl.stalls, 1);

  rtl.write(reg::kRcvOptions, 1);
  EXPECT_EQ(rtl.packet_times.size(), 31);
  rtl.write(reg::user(0, reg::kRcvHdrHead), 62);
  EXPECT_EQ(rtl.packet_times.size(), 50);
  EXPECT_EQ(rtl.stalls, 1);
}

TEST_F(RtlCoreTest, TimingFollowsFromSeedAndNicAloneWithOrWithoutTracing) {
  const std::vector<CoreClocks> first = times_of_a_burst({.seed = 7});

  EXPECT_NE(times_of_a_burst({.seed = 8}), first);
  EXPECT_NE(times_of_a_burst({.nic = 1, .seed = 7}), first);
  EXPECT_EQ(times_of_a_burst({.seed = 7}), first);
  EXPECT_EQ(times_of_a_burst({.seed = 7, .waves_path = waves}), first);
}

TEST_F(RtlCoreTest, CoresThatRunTogetherShareOneWaveformInSimulatedTime) {
  {
    Nic early = nic({.nic = 0, .waves_path = waves, .back_pressure = BackPressure::kNone});
    Nic late = nic({.nic = 1, .waves_path = waves, .back_pressure = BackPressure::kNone});
    for (CoreClocks now{1000}; now.count() < 1020; ++now) {
      if (now.count() == 1000) early.core->submit(Arrival{}, now);
      if (now.count() == 1002) late.core->submit(Arrival{.packet = 77}, now);
      early.core->advance(now, early);
      late.core->advance(now, late);
    }
  }

  const auto inputs_change = [](std::uint64_t cycle) { return cycle * kCyclePs + kHalfCyclePs; };
  EXPECT_THAT(changes_of(waves, "nic0.hdr_valid_i"),
              ElementsAre(Pair(0, 0), Pair(inputs_change(1000), 1), Pair(inputs_change(1004), 0)));
  EXPECT_THAT(changes_of(waves, "nic1.hdr_valid_i"),
              ElementsAre(Pair(0, 0), Pair(inputs_change(1002), 1), Pair(inputs_change(1006), 0)));
  EXPECT_THAT(changes_of(waves, "nic1.retire_valid_o"),
              ElementsAre(Pair(0, 0), Pair(1009 * kCyclePs, 1), Pair(1010 * kCyclePs, 0)));
  EXPECT_THAT(changes_of(waves, "nic1.hdr_packet_id [63:0]"),
              ElementsAre(Pair(0, 0), Pair(inputs_change(1002), 77), Pair(inputs_change(1006), 0)));
  EXPECT_THAT(changes_of(waves, "nic1.retire_packet_id [63:0]"),
              ElementsAre(Pair(0, 0), Pair(1009 * kCyclePs, 77), Pair(1010 * kCyclePs, 0)));
  EXPECT_THAT(changes_of(waves, "nic0.hdr_packet_id [63:0]"),
              ElementsAre(Pair(0, 0), Pair(inputs_change(1000), 1), Pair(inputs_change(1004), 0)));
  EXPECT_EQ(changes_of(waves, "nic0.clk_i").size(), 1 + 2 * 8);
  EXPECT_EQ(changes_of(waves, "nic1.clk_i").size(), 1 + 2 * 8);
}

TEST_F(RtlCoreTest, ACoreThatNeverRanStillLeavesAWaveform) {
  (void)nic({.waves_path = waves});
  EXPECT_THAT(changes_of(waves, "nic0.idle_o"), ElementsAre(Pair(0, 1)));
}

TEST_F(RtlCoreTest, AWaveformThatCannotBeWrittenIsRefused) {
  EXPECT_THROW((void)nic({.waves_path = waves + "/no/such/folder.fst"}), InputError);
}

TEST(RandomCheck, RunsOnAnyCore) {
  ModelReceiveCore core;
  const check::Report report = check::run_random_check(core, 5, 20'000, [] {});

  EXPECT_EQ(report.failure, std::nullopt);
  EXPECT_EQ(report.packets, 20'000);
}

}  // namespace
}  // namespace hfisim
