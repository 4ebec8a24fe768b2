// The sizes of one queue pair, and where its rings and buffers lie in its memory.
#pragma once

#include <cstdint>

#include "hfisim/base/layout/usnic.h"

namespace hfisim {

struct UsnicGeometry {
  std::uint32_t mtu_bytes = 0;
  std::uint32_t work_entries = 0;
  std::uint32_t receive_entries = 0;
  std::uint32_t completion_entries = 0;  ///< of each of the two completion queues
  std::uint32_t buffer_bytes = 0;
  std::uint32_t buffers_per_frame = 1;

  [[nodiscard]] std::uint64_t work_ring() const { return ring_bytes(completion_entries) * 2; }
  [[nodiscard]] std::uint64_t receive_ring() const {
    return work_ring() + ring_bytes(work_entries);
  }
  /// 0 is for sends, and 1 for receives.
  [[nodiscard]] std::uint64_t completion_ring(std::uint32_t which) const {
    return ring_bytes(completion_entries) * which;
  }
  /// Each descriptor of either queue has a buffer of its own.
  [[nodiscard]] std::uint64_t send_slot(std::uint32_t index) const {
    return receive_ring() + ring_bytes(receive_entries) + index * stride(mtu_bytes);
  }
  [[nodiscard]] std::uint64_t receive_buffer(std::uint32_t index) const {
    return send_slot(work_entries) + index * stride(buffer_bytes);
  }
  [[nodiscard]] std::uint64_t total_bytes() const {
    return round_up(receive_buffer(receive_entries), kPageBytes);
  }

 private:
  static constexpr std::uint64_t kCacheLineBytes = 64;

  static std::uint64_t ring_bytes(std::uint64_t entries) {
    return round_up(entries * usnic::kEntryBytes, usnic::kRingAlignment);
  }
  static std::uint64_t stride(std::uint64_t bytes) { return round_up(bytes, kCacheLineBytes); }
};

}  // namespace hfisim
