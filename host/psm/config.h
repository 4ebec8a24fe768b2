// The stack's thresholds, sizes and timeouts, with libpsm2's defaults.
#pragma once

#include <chrono>
#include <cstdint>

#include "hfisim/base/bytes.h"
#include "hfisim/base/time.h"

namespace hfisim::psm {

/// How long a peer may be silent, in longest ACK timeouts. By then a live sender has probed, even
/// for the longest block (ERR-2).
inline constexpr std::uint32_t kSilenceTimeouts = 16;

struct Config {
  std::uint32_t initial_psn = 0;
  std::uint32_t window_bytes = 128 * kKiB;  ///< TID-3: whole pages
  std::uint32_t retry_limit = 100;          ///< WK-17
  std::uint32_t flow_credits = 64;          ///< GBN-4
  bool expected_tid = true;

  // MQ-7: the longest message that goes by PIO, and the longest that needs no rendezvous.
  std::uint32_t pio_limit_bytes = 16384;
  std::uint32_t eager_limit_bytes = 64000;

  std::uint32_t blocks = 4096;            ///< GBN-6
  std::uint32_t send_descriptors = 8192;  ///< TID-37
  std::uint32_t dma_requests = 8;         ///< GBN-9
  std::uint32_t held_messages = 8192;     ///< WK-21: per peer, and below 32768
  std::uint32_t poll_batch = 32;          ///< RHF-1

  Duration min_ack_timeout = std::chrono::milliseconds{160};  ///< ERR-2
  Duration max_ack_timeout = std::chrono::milliseconds{640};

  /// GBN-5.
  [[nodiscard]] std::uint32_t ack_interval() const {
    return flow_credits >= 8 ? flow_credits / 4 - 1 : 1;
  }
};

}  // namespace hfisim::psm
