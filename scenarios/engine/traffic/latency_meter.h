// The mean time from the posting of a send to the completion of its receive, or of a one-sided
// operation or active message to its own. The mean does not depend on which receive took which
// message, so two sums give it exactly.
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/base/time.h"

namespace hfisim {

class LatencyMeter {
 public:
  void begin(Instant when) {
    ++begun_;
    total_ -= when.time_since_epoch();
  }
  void end(Instant when) {
    ++ended_;
    total_ += when.time_since_epoch();
  }

  /// Nothing unless all that began has ended.
  [[nodiscard]] std::optional<Duration> mean() const {
    if (ended_ == 0 || ended_ != begun_) return std::nullopt;
    return std::chrono::round<Duration>(total_ / static_cast<double>(ended_));
  }

 private:
  std::uint64_t begun_ = 0;
  std::uint64_t ended_ = 0;
  std::chrono::duration<double, std::pico> total_{0};  ///< a soak's would overflow a Duration
};

}  // namespace hfisim
