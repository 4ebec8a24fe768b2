// How the kernel driver sets up each HFI and its contexts: a scenario's [nic] table.
#pragma once

#include <cstdint>
#include <vector>

#include "hfisim/base/layout/header.h"
#include "hfisim/base/layout/tid.h"
#include "hfisim/base/settings.h"

namespace hfisim {

/// How a host tells that the entry at the head of its header queue is new.
enum class HeaderQueueMode { kSequence, kTail };

struct HfiConfig {
  std::uint32_t nodes_per_nic = 1;
  std::uint32_t mtu_bytes = kMaxMtuBytes;
  std::uint32_t header_queue_entries = 2048;
  HeaderQueueMode header_queue_mode = HeaderQueueMode::kSequence;
  std::uint32_t header_entry_bytes = 128;
  std::uint32_t eager_buffers = 32;
  std::uint32_t eager_buffer_bytes = 256 * kKiB;
  bool one_packet_per_buffer = false;
  std::uint32_t expected_entries = rcvarray::kMaxExpectedEntries;
  std::vector<std::uint32_t> page_runs = {16};
  std::uint32_t pio_credits = 320;
  bool sdma = true;
  std::uint32_t sdma_ring_entries = 128;
  bool extended_psn = true;
  bool header_suppression = true;
  bool ecc_erratum = false;
  bool shared_context = false;
  std::uint32_t initial_pio_count = 0;
  std::uint32_t initial_sdma_descriptor = 0;
};

/// The processes that use each context. One that has a context to itself shares nothing.
constexpr std::uint32_t subcontexts(const HfiConfig& config) {
  return config.shared_context ? config.nodes_per_nic : 1;
}
/// A NIC's contexts, the kernel's included.
constexpr std::uint32_t contexts_per_nic(const HfiConfig& config) {
  return 1 + config.nodes_per_nic / subcontexts(config);
}
/// Each subcontext's share, in whole pairs.
constexpr std::uint32_t expected_entries_each(const HfiConfig& config) {
  return config.expected_entries / 2 / subcontexts(config) * 2;
}

/// The eager buffers of context 0, which come first in the RcvArray.
inline constexpr std::uint32_t kKernelEagerBuffers = 8;
/// The size of each SDMA engine's ring.
inline constexpr std::uint32_t kSdmaDescriptors = 2048;

void declare(Settings& keys, HfiConfig& config);

/// Checks what no single key's range can. Throws InputError, starting "nic.<key> = <value>: ".
void validate(const HfiConfig& config, std::uint32_t nodes);

/// The memory of one context. Only the pages that a run uses are ever touched.
[[nodiscard]] std::uint64_t mapped_bytes(const HfiConfig& config);

}  // namespace hfisim
