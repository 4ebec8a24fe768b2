// A context's expected range of the RcvArray: which entries are in use, and the pages behind them
// (hfi-hardware.md 4).
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "hfisim/driver/api/hfi_port.h"
#include "hfisim/driver/kernel/bus_map.h"
#include "hfisim/driver/kernel/chip.h"
#include "hfisim/driver/kernel/hfi_config.h"

namespace hfisim {

class TidTable {
 public:
  /// `first_entry` is the range's place in the chip-wide array. `config` outlives the table.
  TidTable(Chip& chip, BusMap& bus, const HfiConfig& config, std::uint32_t context,
           std::uint32_t first_entry);

  /// As HfiPort::update_tids().
  [[nodiscard]] TidUpdate update(Bytes pages, std::span<std::uint32_t> tidinfo);
  /// As HfiPort::free_tids(). The words ahead of a bad one are freed. It returns only when the NIC
  /// can no longer write to their pages.
  [[nodiscard]] int free(std::span<const std::uint32_t> tidinfo);

  [[nodiscard]] std::uint32_t entries_in_use() const { return in_use_; }

 private:
  static constexpr std::uint32_t kWordBits = 64;

  /// Prefers the odd mate of `previous`, and then a pair that is wholly free.
  [[nodiscard]] std::uint32_t choose_entry(std::optional<std::uint32_t> previous) const;
  [[nodiscard]] bool is_free(std::uint32_t entry) const;
  void toggle(std::uint32_t entry);

  Chip& chip_;
  BusMap& bus_;
  const HfiConfig& config_;
  std::uint32_t context_;
  std::uint32_t first_entry_;
  std::uint32_t in_use_ = 0;
  std::array<std::uint64_t, rcvarray::kMaxExpectedEntries / kWordBits> free_bits_{};
  std::vector<BusAddress> addresses_;  ///< by entry, up to the highest that has been used
  std::vector<BusAddress> to_unmap_;
};

}  // namespace hfisim
