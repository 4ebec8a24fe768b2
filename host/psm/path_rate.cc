#include "hfisim/host/psm/path_rate.h"

#include <algorithm>
#include <utility>

#include "hfisim/base/layout/send.h"
#include "hfisim/host/psm/bins.h"

namespace hfisim::psm {
namespace {

constexpr std::uint64_t kCoreMegahertz = 805;
constexpr std::uint64_t kLinkMegabits = 100'000;

constexpr EventKind kSlowed{"rate_lowered", "gets a BECN and slows its path to LID {0}"};
constexpr EventKind kRecovered{
    "rate_recovered", "is back at its full rate to LID {0}, after the CCTI had reached {1}"};

}  // namespace

std::uint16_t rate_clocks(std::uint32_t index, std::uint32_t packet_bytes) {
  const std::uint64_t multiplier = divide_up(index, 4U);
  const std::uint32_t shift = 3 - (index + 3) % 4;
  const std::uint64_t wire_clocks = 8 * kCoreMegahertz * packet_bytes / kLinkMegabits;
  return static_cast<std::uint16_t>(
      std::min<std::uint64_t>(pbc::StaticRateControl::kMax, (wire_clocks >> shift) * multiplier));
}

PathRate::PathRate(Context& context, std::uint32_t lid)
    : context_(context),
      config_(context.config.cca),
      lid_(lid),
      index_(config_.enabled ? config_.min : 0),
      timer_(context.timers, [this] { step_down(); }) {}

void PathRate::on_becn() {
  COVER(context_.events, bins::kCongestion,
        {{index_ + config_.increase > config_.limit, "at_limit"},
         {index_ == config_.min, "first_raise"},
         "later_raise"});
  if (index_ + config_.increase > config_.limit) return;
  if (index_ == config_.min) {
    context_.events.record(kSlowed, {lid_});
    timer_.arm(context_.after(config_.timer));
  }
  index_ += config_.increase;
  peak_ = std::max(peak_, index_);
  Counters& counters = context_.counters;
  counters.ccti_raised += config_.increase;
  counters.ccti_peak = std::max<std::uint64_t>(counters.ccti_peak, index_);
}

void PathRate::step_down() {
  ++context_.counters.ccti_lowered;
  if (--index_ > config_.min) {
    timer_.arm(context_.after(config_.timer));
  } else {
    ++context_.counters.rate_recoveries;
    COVER(context_.events, bins::kCongestion, "recovered");
    context_.events.record(kRecovered, {lid_, std::exchange(peak_, 0)});
  }
}

}  // namespace hfisim::psm
