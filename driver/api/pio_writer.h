// The host's side of one PIO send context: its place in the ring, and its credits
// (hfi-hardware.md 6.2). Whenever it reports busy, a write to the credit word will follow.
#pragma once

#include <cstdint>

#include "hfisim/driver/api/context_state.h"

namespace hfisim {

class PioWriter {
 public:
  PioWriter(HfiPort& port, PioCursor& cursor);

  [[nodiscard]] std::uint32_t max_payload_bytes() const { return max_payload_bytes_; }
  [[nodiscard]] bool send(const Header& header, ConstBytes payload, std::uint16_t rate_clocks);
  void reset_if_halted();

 private:
  [[nodiscard]] bool is_halted() const;
  /// 0 while the context is halted.
  [[nodiscard]] std::uint32_t free_blocks() const;

  HfiPort& port_;
  const std::uint64_t* credit_word_;
  std::uint32_t ring_blocks_;
  std::uint32_t max_payload_bytes_;
  PioCursor& cursor_;
};

}  // namespace hfisim
