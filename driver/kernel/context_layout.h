// Where each mapping of a context lies in its memory. Each starts on a page of its own.
#pragma once

#include <cstdint>

#include "hfisim/base/layout/send.h"
#include "hfisim/driver/kernel/hfi_config.h"

namespace hfisim {

struct ContextLayout {
  explicit ContextLayout(const HfiConfig& config)
      : header_queue(sdma_ring + pages(subcontexts(config) * config.sdma_ring_entries,
                                       sizeof(sdma::Completion))),
        eager_buffers(header_queue + pages(config.header_queue_entries, config.header_entry_bytes)),
        end(eager_buffers + pages(config.eager_buffers, config.eager_buffer_bytes)) {}

  static constexpr std::uint64_t pages(std::uint64_t count, std::uint64_t bytes_each) {
    return round_up(count * bytes_each, kPageBytes);
  }

  std::uint64_t credit_word = 0;
  std::uint64_t header_tail = kPageBytes;
  std::uint64_t sdma_ring = 2 * kPageBytes;
  std::uint64_t header_queue;
  std::uint64_t eager_buffers;
  std::uint64_t end;
};

}  // namespace hfisim
