#include "hfisim/scenarios/engine/bench/backends.h"

#include <array>
#include <ctime>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/scenarios/engine/bench/sim_bench.h"
#include "hfisim/scenarios/engine/input/names.h"

namespace hfisim {
namespace {

constexpr std::array<std::string_view, 5> kBackends{"model", "rtl", "verbs", "udp", "hfi1"};

double thread_cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

}  // namespace

std::string_view backend_name(std::string_view typed) {
  if (const auto index = find_name(typed, kBackends)) return kBackends.at(*index);
  throw InputError(fmt::format("\"{}\" is not a backend; {}", typed, suggest(typed, kBackends)));
}

Result run_scenario(const Scenario& scenario, std::string_view backend, const RunOptions& options) {
  const std::string_view name = backend_name(backend);
  if (name != "model") {
    throw BackendUnavailable(fmt::format("this version of hfisim has no {} backend", name));
  }
  const double start = thread_cpu_seconds();
  Result result = run_simulated(scenario, options);
  result.cpu_seconds = thread_cpu_seconds() - start;
  return result;
}

}  // namespace hfisim
