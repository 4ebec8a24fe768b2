// One process's open context: its mappings, its send context, its TIDs and its completion ring.
#pragma once

#include <cstdint>
#include <span>

#include "hfisim/driver/api/hfi_port.h"
#include "hfisim/driver/kernel/tid_table.h"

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
  /// The SendCheck value that lets this context's packets out.
  [[nodiscard]] std::uint64_t send_rules() const;

  /// As HfiPort::reset_send_context().
  void reset_send_context();

  [[nodiscard]] bool slot_is_free(std::uint32_t slot) const;
  void mark_queued(std::uint32_t slot);
  void mark_complete(std::uint32_t slot);
  [[nodiscard]] std::uint32_t requests_in_flight() const { return requests_in_flight_; }

 private:
  void restart_send_context();
  void set_status(std::uint32_t slot, sdma::Status status);

  Chip& chip_;
  HfiContextInfo info_;
  HfiMappings mappings_;
  TidTable tids_;
  std::uint64_t* credit_word_;
  std::span<sdma::Completion> sdma_ring_;
  std::uint32_t requests_in_flight_ = 0;
};

}  // namespace hfisim
