// One context's tidflow table and its decisions (hfi-hardware.md 5.1 and 5.2).
#pragma once

#include <array>
#include <cstdint>

#include "hfisim/base/layout/header.h"
#include "hfisim/base/layout/tidflow.h"

namespace hfisim::rx {

/// A row of the decision table, for an intact packet with a usable TID.
struct FlowVerdict {
  bool write_payload = true;
  /// Not even an error brings this header back, unlike a suppressed one.
  bool withhold_header = false;
  bool suppress_header = false;
  std::uint32_t error = 0;  ///< RcvTypeErr
  std::uint64_t entry_afterwards = 0;
};

class TidflowTable {
 public:
  [[nodiscard]] std::uint64_t read(std::uint32_t flow) const { return entries_[flow]; }
  void write(std::uint32_t flow, std::uint64_t value);

  /// Changes nothing. `enabled` is the context's TidFlowEnable.
  [[nodiscard]] FlowVerdict judge(const Header& header, bool enabled) const;
  void commit(const Header& header, const FlowVerdict& verdict) {
    entries_[header.get<bth::Flow>()] = verdict.entry_afterwards;
  }

 private:
  std::array<std::uint64_t, tidflow::kFlows> entries_{};
};

}  // namespace hfisim::rx
