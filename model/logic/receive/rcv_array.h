// The chip-wide table of receive buffers, and how a TID selects from it (hfi-hardware.md 4).
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "hfisim/base/layout/receive_registers.h"
#include "hfisim/base/layout/tid.h"
#include "hfisim/model/logic/receive_core.h"

namespace hfisim::rx {

/// A context's part of the RcvArray: the value of RcvEgrCtrl or RcvTidCtrl.
class EntryRange {
 public:
  EntryRange() = default;
  explicit EntryRange(std::uint64_t value)
      : value_(value & (reg::RangeBaseGroups::kMask | reg::RangeGroups::kMask)) {}

  [[nodiscard]] std::uint64_t value() const { return value_; }
  [[nodiscard]] std::uint32_t base() const {
    return reg::RangeBaseGroups::get(value_) * rcvarray::kGroupEntries;
  }
  [[nodiscard]] std::uint32_t entries() const {
    return reg::RangeGroups::get(value_) * rcvarray::kGroupEntries;
  }

 private:
  std::uint64_t value_ = 0;
};

struct Buffer {
  BusAddress address = 0;
  std::uint32_t size_bytes = 0;  ///< 0 if the entry is invalid
};

using PayloadWrites = std::array<PayloadWrite, 2>;

class RcvArray {
 public:
  /// An index past the end reads as 0, and so as an invalid entry.
  [[nodiscard]] std::uint64_t read(std::uint32_t index) const;
  void write(std::uint32_t index, std::uint64_t value);

  /// The buffer of a range's `index`th entry; invalid if the range is shorter.
  [[nodiscard]] Buffer buffer(EntryRange range, std::uint32_t index) const;
  /// Where an expected packet's payload belongs. Nothing means TIDErr.
  [[nodiscard]] std::optional<PayloadWrites> place_expected(EntryRange range, const Header& header,
                                                            std::uint32_t length_bytes) const;

 private:
  static constexpr std::uint32_t kPageEntries = 256;
  // A page is empty until its first write: the whole table would cost each NIC 512 KiB.
  std::vector<std::vector<std::uint64_t>> pages_;
};

}  // namespace hfisim::rx
