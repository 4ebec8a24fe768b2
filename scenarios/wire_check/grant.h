// The memory that a TID grant offers (TID-6), and where each byte of its window belongs.
#pragma once

#include <cstdint>
#include <vector>

#include "hfisim/scenarios/wire_check/psm_packet.h"

namespace hfisim::wire_check {

class Grant {
 public:
  /// Objects if the grant contradicts itself.
  void read(const PsmPacket& cts);
  /// Objects unless the EXPTID packet's TID and offset are the place of its `exp_offset`.
  void check_place(const PsmPacket& data) const;

  /// The window without its unaligned ends.
  [[nodiscard]] std::uint32_t tid_bytes() const { return tid_bytes_; }

 private:
  struct Entry {
    std::uint32_t pair;
    std::uint32_t control;
    /// Counted through all entries, from the start of the first.
    std::uint64_t begin;
    std::uint64_t end;
  };
  /// The entry as a sender that merges the halves of a pair sees it (TID-10).
  [[nodiscard]] Entry merged(std::size_t index) const;

  std::vector<Entry> entries_;
  std::uint32_t first_offset_ = 0;
  std::uint32_t tid_bytes_ = 0;
};

}  // namespace hfisim::wire_check
