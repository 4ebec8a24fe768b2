#include "hfisim/scenarios/engine/run/watchdog.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/scenarios/engine/input/quantity.h"

namespace hfisim {
namespace {

// Asking every node for its progress is too dear to do for each packet.
constexpr std::uint64_t kLookEvery = 4096;
constexpr int kLooksPerPatience = 64;
// One silence counts for at most this share of the patience, since a single timeout can be longer.
constexpr int kLeastRetries = 16;
// A fast retry loop would take hours of CPU to use up the patience.
constexpr std::uint64_t kMostPacketsPerNode = 250'000;
constexpr std::uint64_t kMostSteps = 20'000'000;

}  // namespace

Watchdog::Watchdog(Duration patience, std::uint32_t nodes,
                   std::function<std::optional<std::uint64_t>()> progress)
    : patience_(patience),
      most_packets_(kMostPacketsPerNode * nodes),
      progress_(std::move(progress)) {}

bool Watchdog::got_further() {
  const std::optional<std::uint64_t> progress = progress_();
  if (progress && progress == last_progress_) return false;
  last_progress_ = progress;
  retrying_ = Duration{0};
  packets_ = 0;
  steps_ = 0;
  return true;
}

void Watchdog::on_packet(Instant now) {
  retrying_ += std::min(now - std::exchange(last_packet_, now), patience_ / kLeastRetries);
  if (++packets_ % kLookEvery != 0 && retrying_ < next_look_) return;
  const bool stuck = !got_further() && (std::min(retrying_, now - last_posting_) >= patience_ ||
                                        packets_ >= most_packets_);
  next_look_ = retrying_ + patience_ / kLooksPerPatience;
  if (stuck) {
    throw CheckFailure("watchdog",
                       fmt::format("the run retries endlessly: {} packets in {} made no progress",
                                   packets_, spell_roughly(retrying_)));
  }
}

void Watchdog::on_host_step() {
  ++steps_;
  if (steps_ % kLookEvery != 0 || got_further() || steps_ < kMostSteps) return;
  throw CheckFailure(
      "watchdog", fmt::format("the hosts spin: they woke {} times and made no progress", steps_));
}

}  // namespace hfisim
