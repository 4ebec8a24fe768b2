// An open context: its mappings, its send context, its TIDs and its completion ring. Processes
// that share it each take their part through a ContextUser.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "hfisim/driver/api/hfi_port.h"
#include "hfisim/driver/kernel/tid_table.h"
#include "hfisim/driver/kernel/zero_pages.h"

namespace hfisim {

class UserContext {
 public:
  /// Programs the chip. `memory` is mapped_bytes() of zeros, which start on a page boundary.
  UserContext(Chip& chip, BusMap& bus, const HfiConfig& config, const HfiContextInfo& info,
              Bytes memory);

  [[nodiscard]] const HfiContextInfo& info() const { return info_; }
  [[nodiscard]] const HfiMappings& mappings() const { return mappings_; }
  [[nodiscard]] TidTable& tids() { return tids_; }
  [[nodiscard]] const TidTable& tids() const { return tids_; }
  /// A table for `share.expected_entries` of them, from `first` on, to use instead of tids().
  [[nodiscard]] TidTable part_of_tids(const HfiConfig& share, std::uint32_t first) const;
  /// The SendCheck value that lets this context's packets out.
  [[nodiscard]] std::uint64_t send_rules() const;

  /// As HfiPort::reset_send_context().
  void reset_send_context();

  [[nodiscard]] bool slot_is_free(std::uint32_t slot) const;
  void mark_queued(std::uint32_t slot);
  void mark_complete(std::uint32_t slot);
  [[nodiscard]] std::uint32_t requests_in_flight() const { return requests_in_flight_; }

 private:
  void map_shared_memory(const HfiConfig& config);
  void restart_send_context(std::uint32_t block_count);
  void set_status(std::uint32_t slot, sdma::Status status);

  Chip& chip_;
  BusMap& bus_;
  HfiContextInfo info_;
  HfiMappings mappings_;
  std::uint32_t first_expected_entry_;
  TidTable tids_;
  std::optional<ZeroPages> shared_memory_;
  std::uint64_t* credit_word_;
  std::span<sdma::Completion> sdma_ring_;
  std::uint32_t requests_in_flight_ = 0;
};

}  // namespace hfisim
