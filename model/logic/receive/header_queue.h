// The chip's side of one receive header queue (hfi-hardware.md 3.1).
#pragma once

#include <cstdint>

#include "hfisim/base/layout/receive_registers.h"
#include "hfisim/base/layout/rhf.h"
#include "hfisim/model/logic/receive_core.h"

namespace hfisim::rx {

class HeaderQueue {
 public:
  [[nodiscard]] BusAddress address() const { return address_; }
  [[nodiscard]] std::uint32_t count_register() const { return count_units_; }
  [[nodiscard]] std::uint32_t entry_size_register() const { return entry_size_code_; }
  [[nodiscard]] std::uint64_t head_register() const { return head_register_; }
  [[nodiscard]] std::uint32_t tail_dwords() const { return tail_dwords_; }

  void write_address(std::uint64_t value);
  // A new shape restarts the queue, so the tail is always on an entry inside it.
  void write_count(std::uint64_t value);
  void write_entry_size(std::uint64_t value);
  void write_head(std::uint64_t value);
  void restart();

  /// False while the count is 0 or the entry size code is illegal.
  [[nodiscard]] bool exists() const { return size_dwords() != 0; }
  [[nodiscard]] bool has_room() const {
    return exists() && next_tail_dwords() != reg::HdrHeadDwords::get(head_register_);
  }
  /// Takes the entry at the tail, and adds RcvSeq and HdrqOffset to `flags`. Needs has_room().
  [[nodiscard]] QueueEntry push(const Header& header, std::uint64_t flags);

 private:
  [[nodiscard]] std::uint32_t size_dwords() const {
    return count_units_ * reg::kHdrCountUnit * entry_dwords_;
  }
  [[nodiscard]] std::uint32_t next_tail_dwords() const {
    const std::uint32_t next = tail_dwords_ + entry_dwords_;
    return next == size_dwords() ? 0 : next;
  }

  BusAddress address_ = 0;
  std::uint64_t head_register_ = 0;
  std::uint32_t count_units_ = 0;
  std::uint32_t entry_size_code_ = 0;
  std::uint32_t entry_dwords_ = 0;
  std::uint32_t tail_dwords_ = 0;
  std::uint32_t rcv_seq_ = rhf::kFirstRcvSeq;
};

}  // namespace hfisim::rx
