// The chip's side of one ring of eager buffers (hfi-hardware.md 3.2).
#pragma once

#include <cstdint>

#include "hfisim/model/logic/receive/rcv_array.h"

namespace hfisim::rx {

/// A buffer of the ring and a place in it.
struct EagerPosition {
  std::uint32_t index = 0;
  std::uint32_t offset_units = 0;  ///< of 64 bytes
};

struct EagerPlacement {
  enum Outcome {
    kPlaced,
    kFull,       ///< the host can make room
    kNeverFits,  ///< there are no buffers, or the payload is larger than one
    kBadEntry,   ///< the RcvArray entry is invalid, or smaller than EgrBufSize
  };

  Outcome outcome = kPlaced;
  EagerPosition at;
  BusAddress address = 0;
  EagerPosition tail_afterwards;
};

class EagerRing {
 public:
  [[nodiscard]] EntryRange range() const { return range_; }
  [[nodiscard]] std::uint32_t head() const { return head_; }
  [[nodiscard]] EagerPosition tail() const { return tail_; }

  /// Restarts the ring, so the tail is always inside it.
  void write_range(std::uint64_t value);
  void write_head(std::uint64_t value) { head_ = reg::EgrHeadIndex::get(value); }
  void restart();

  /// Finds room for a payload of at least one byte, and changes nothing.
  /// `control` is the context's RcvCtxtCtrl.
  [[nodiscard]] EagerPlacement place(std::uint32_t length_bytes, std::uint64_t control,
                                     const RcvArray& entries) const;
  void commit(const EagerPlacement& placement) { tail_ = placement.tail_afterwards; }

 private:
  [[nodiscard]] std::uint32_t buffers() const;
  [[nodiscard]] EagerPosition next_buffer(EagerPosition position) const;
  [[nodiscard]] bool is_full_at(EagerPosition tail) const;

  EntryRange range_;
  std::uint32_t head_ = 0;
  EagerPosition tail_;
};

}  // namespace hfisim::rx
