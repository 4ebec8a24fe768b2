// Each protocol from end to end, with faults, tracing and coverage. The Python tests go much
// further, but only these are run under the sanitizers.
#include <filesystem>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <unistd.h>

#include "hfisim/base/coverage.h"
#include "hfisim/scenarios/engine/bench/backends.h"
#include "hfisim/scenarios/engine/script/firing_log.h"

namespace hfisim {
namespace {

using testing::Each;
using testing::Gt;

constexpr int kShortBytes = 7;
constexpr int kShortCount = 60;
constexpr int kMediumBytes = 30'001;
constexpr int kMediumCount = 4;
constexpr int kLongBytes = 200'003;

Value traffic(int src, int size, int count) {
  return {Table{{"src", {src}}, {"dst", {1 - src}}, {"size", {size}}, {"count", {count}}}};
}

Value now_and_then(const char* action, Table more = {}) {
  more.push_back({"do", {action}});
  more.push_back({"probability", {0.06}});
  return {more};
}

Table noisy_link(const std::string& protocol) {
  return {{"protocol", {protocol}},
          {"traffic",
           {List{traffic(0, kShortBytes, kShortCount), traffic(1, kMediumBytes, kMediumCount),
                 traffic(0, kLongBytes, 1)}}},
          {"fault",
           {List{now_and_then("drop"), now_and_then("corrupt"), now_and_then("duplicate"),
                 now_and_then("delay", {{"by", {"20us"}}})}}}};
}

void expect_all_delivered(const Result& result) {
  EXPECT_EQ(result.verdict, Verdict::kPass) << result.failure.value_or(Failure{}).message;
  EXPECT_EQ(result.bytes_verified,
            kShortBytes * kShortCount + kMediumBytes * kMediumCount + kLongBytes);
  EXPECT_THAT(result.faults, Each(testing::Field(&FaultTally::fired, Gt(0))));
}

class WholeRun : public testing::Test {
 protected:
  WholeRun() { std::filesystem::create_directory(folder); }
  ~WholeRun() override { std::filesystem::remove_all(folder); }

  std::string folder = testing::TempDir() + "hfisim-whole-run-" + std::to_string(getpid());
};

class EachProtocol : public WholeRun, public testing::WithParamInterface<std::string> {};

TEST_P(EachProtocol, CrossesANoisyLinkAlikeWithAndWithoutTracing) {
  const Scenario scenario = read_scenario(noisy_link(GetParam()));
  Coverage coverage;

  const Result traced = run_scenario(scenario, {.trace_folder = folder, .coverage = &coverage});

  expect_all_delivered(traced);
  EXPECT_EQ(traced.digest, run_scenario(scenario, {}).digest);
  EXPECT_GT(std::filesystem::file_size(folder + "/packets.pcapng"), traced.bytes_verified);
  EXPECT_THAT(coverage.hits(), testing::Contains(Gt(0)));
}

std::vector<std::string> protocol_names() {
  std::vector<std::string> names;
  for (const Registration& stack : protocols()) names.emplace_back(stack.protocol->name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(, EachProtocol, testing::ValuesIn(protocol_names()),
                         [](const auto& test) { return test.param; });

#ifdef HFISIM_RTL_LIBRARY  // without Verilator, rtl_bridge_test_needs_verilator fails instead
TEST_F(WholeRun, PsmCrossesANoisyLinkOnTheRtl) {
  const Scenario scenario = read_scenario(noisy_link("psm"));

  expect_all_delivered(run_scenario(
      scenario, {.backend = "rtl", .rtl_library = HFISIM_RTL_LIBRARY, .trace_folder = folder}));
  EXPECT_TRUE(std::filesystem::exists(folder + "/waves.fst"));
}
#endif

TEST_F(WholeRun, PsmCrossesANoisyLinkOverUdp) {
  const Scenario scenario = read_scenario(noisy_link("psm"));

  expect_all_delivered(run_scenario(scenario, {.backend = "udp", .trace_folder = folder}));
}

TEST_F(WholeRun, AScriptThatOnlyLooksChangesNothing) {
  const Scenario scenario = read_scenario(noisy_link("psm"));
  FiringLog log(scenario, folder + "/firings");

  EXPECT_EQ(run_scenario(scenario, {.script = &log}).digest, run_scenario(scenario, {}).digest);
  EXPECT_GT(std::filesystem::file_size(folder + "/firings"), 0);
}

TEST_F(WholeRun, ACheckThatFailsInsideASimulatedHostEndsTheRun) {
  const Table unnoticed_damage{
      {"do", {"corrupt"}}, {"undetected", {true}}, {"offset", {0}}, {"src", {0}}, {"nth", {1}}};
  const Scenario scenario = read_scenario(
      {{"traffic", {List{traffic(0, kMediumBytes, 1)}}}, {"fault", {List{{unnoticed_damage}}}}});

  const Result result = run_scenario(scenario, {.trace_folder = folder});

  EXPECT_EQ(result.verdict, Verdict::kFail);
  EXPECT_EQ(result.failure.value_or(Failure{}).check, "data");
}

}  // namespace
}  // namespace hfisim
