// The usNIC's register blocks, and its side of the rings that they describe.
#pragma once

#include <array>
#include <cstdint>

#include "hfisim/model/logic/usnic/usnic_host.h"

namespace hfisim::usnic {

/// Indexed by offset.
class RegisterBlock {
 public:
  [[nodiscard]] std::uint64_t operator[](std::uint32_t offset) const {
    return slots_.at(offset / reg::kSlotBytes);
  }
  [[nodiscard]] std::uint64_t& operator[](std::uint32_t offset) {
    return slots_.at(offset / reg::kSlotBytes);
  }

 private:
  std::array<std::uint64_t, reg::kBlockBytes / reg::kSlotBytes> slots_{};
};

class CompletionQueue {
 public:
  [[nodiscard]] bool is_well_formed() const;
  /// Adds the colour. Nothing holds it back, so it may overwrite an unread entry (VIC-7).
  void push(Entry completion, Host& host);

  RegisterBlock registers;
};

/// A work queue or a receive queue.
class DescriptorQueue {
 public:
  [[nodiscard]] bool is_well_formed() const;
  [[nodiscard]] bool is_running() const { return registers[reg::kRunning] != 0; }
  /// The descriptors from fetch_index up to this index.
  [[nodiscard]] std::uint32_t count_before(std::uint64_t index) const;
  /// VIC-1.
  [[nodiscard]] std::uint32_t posted() const { return count_before(registers[reg::kPostedIndex]); }
  [[nodiscard]] Entry peek(std::uint32_t ahead, Host& host) const;
  /// Returns the index of the last descriptor consumed.
  std::uint32_t consume(std::uint32_t count);

  RegisterBlock registers;

 private:
  [[nodiscard]] std::uint32_t wrapped(std::uint64_t index) const {
    return static_cast<std::uint32_t>(index & (registers[reg::kRingSize] - 1)) % kMaxQueueEntries;
  }
};

/// Whether the filter with these registers takes the frame (VIC-14). It may be of any length.
[[nodiscard]] bool filter_matches(const RegisterBlock& filter, ConstBytes frame);

}  // namespace hfisim::usnic
