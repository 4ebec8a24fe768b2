// The driver's side of a receive queue. Buffers are posted in groups that hold one frame each, and
// every group goes back to the queue, whatever became of its frame.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hfisim/driver/usnic/ring.h"

namespace hfisim::usnic {

class Receiver {
 public:
  Receiver(UsnicPort& port, DriverCounters& counters, EventSink& events);

  /// The next good frame, with its header and without padding. It is valid until the next call.
  [[nodiscard]] std::optional<ConstBytes> next_frame();
  /// As DatagramDriver::receive_capacity().
  [[nodiscard]] std::size_t capacity() const;

 private:
  /// Takes one completion. Returns the frame that it ends, if that is good.
  [[nodiscard]] std::optional<ConstBytes> absorb(Ring::Completed completed);
  [[nodiscard]] std::optional<ConstBytes> judge(const std::uint8_t* last_entry);
  /// The first bytes of the oldest group, in one piece.
  [[nodiscard]] ConstBytes gathered(std::size_t length_bytes);
  void release_group();
  void refill();

  UsnicPort& port_;
  UsnicGeometry sizes_;
  DriverCounters& counters_;
  EventSink& events_;
  Ring ring_;
  std::size_t frame_bytes_ = 0;  ///< that completions have reported in the oldest group
  std::vector<std::uint8_t> joined_;
};

}  // namespace hfisim::usnic
