// PIO windows that are plain shared memory. PIO has no doorbell, so both windows are filled with a
// random word, and a block has been written once none of its eight words is that one.
#pragma once

#include <cstdint>

#include "hfisim/base/packet.h"
#include "hfisim/model/systemc/bus_lane.h"

namespace hfisim {

class ShadowPio {
 public:
  /// Both windows are as long as the context's ring.
  ShadowPio(std::uint32_t context, Bytes start_window, Bytes body_window);

  /// Puts the blocks that have been written on the bus, in ring order. False if there were none.
  bool forward(BusLane& to_nic, PacketPool& packets);
  /// Goes back to block 0, and forgets what was written.
  void restart();

 private:
  [[nodiscard]] bool is_written(Bytes window, std::uint32_t block) const;
  void erase(Bytes blocks) const;

  std::uint32_t context_;
  Bytes start_window_;
  Bytes body_window_;
  std::uint32_t ring_blocks_;
  std::uint64_t unwritten_;
  std::uint32_t next_block_ = 0;
  std::uint32_t missing_blocks_ = 0;  ///< of the packet that has begun
};

}  // namespace hfisim
