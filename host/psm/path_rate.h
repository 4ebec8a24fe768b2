// How fast the endpoint sends to one LID: an index that each BECN raises and time lowers, and the
// delay that the index puts in each data packet's PBC (CCA-6 to CCA-9).
#pragma once

#include <cstdint>

#include "hfisim/host/psm/context.h"

namespace hfisim::psm {

/// The PBC's static rate count for a packet of this length, header included.
[[nodiscard]] std::uint16_t rate_clocks(std::uint32_t index, std::uint32_t packet_bytes);

class PathRate {
 public:
  PathRate(Context& context, std::uint32_t lid);

  void on_becn();
  [[nodiscard]] std::uint16_t clocks_for(std::uint32_t payload_bytes) const {
    return index_ == 0 ? 0 : rate_clocks(index_, kHeaderBytes + payload_bytes);
  }

 private:
  void step_down();

  Context& context_;
  const CongestionConfig& config_;
  const std::uint32_t lid_;
  std::uint32_t index_;
  /// Since the index was last at its minimum.
  std::uint32_t peak_ = 0;
  Timer timer_;
};

}  // namespace hfisim::psm
