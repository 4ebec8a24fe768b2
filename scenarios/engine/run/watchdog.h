// Ends a run that keeps busy without getting any further. Waiting, however long, is not being busy:
// only packets and host wake-ups count.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "hfisim/base/time.h"

namespace hfisim {

class Watchdog {
 public:
  /// `progress` gives a number that rises whenever the run gets further, or nothing while a fault
  /// excuses it from doing so.
  Watchdog(Duration patience, std::uint32_t nodes,
           std::function<std::optional<std::uint64_t>()> progress);

  /// The patience starts no earlier than this, since a sender may have to retry until a receive is
  /// posted. A fast retry loop is still caught.
  void wait_until(Instant last_posting) { last_posting_ = last_posting; }
  void set_patience(Duration patience) { patience_ = patience; }

  /// Both throw CheckFailure("watchdog").
  void on_packet(Instant now);
  void on_host_step();

 private:
  /// Starts counting again if the run has moved on.
  bool got_further();

  Duration patience_;
  std::uint64_t most_packets_;
  std::function<std::optional<std::uint64_t>()> progress_;
  std::optional<std::uint64_t> last_progress_;
  Instant last_posting_;
  Instant last_packet_;
  Duration retrying_{0};
  Duration next_look_{0};
  std::uint64_t packets_ = 0;
  std::uint64_t steps_ = 0;
};

}  // namespace hfisim
