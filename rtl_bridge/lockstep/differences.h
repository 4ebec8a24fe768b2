// The words of a mismatch report.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "hfisim/model/logic/receive_core.h"

namespace hfisim {

/// The retirement ports, for a packet.
struct PacketRetirement {
  std::uint32_t context = 0;
  std::uint32_t events = 0;
  std::uint32_t pieces = 0;
  bool has_entry = false;
  bool has_tail = false;
  friend bool operator==(const PacketRetirement&, const PacketRetirement&) = default;
};

[[nodiscard]] PacketRetirement retirement_of(const Delivery& delivery);
[[nodiscard]] ReceiveEvents events_of(const PacketRetirement& retirement);

struct FlowId {
  std::uint32_t context = 0;
  std::uint32_t flow = 0;
  friend bool operator==(const FlowId&, const FlowId&) = default;
};

/// The tidflow entry that a header names, whatever becomes of the packet.
[[nodiscard]] std::optional<FlowId> flow_of(const Arrival& arrival);
[[nodiscard]] std::optional<FlowId> flow_at(std::uint32_t address);

[[nodiscard]] std::string describe(const Arrival& arrival);
[[nodiscard]] std::string describe(const RegisterAccess& access);

// A line for each port or field that differs, each begun by a line break.
[[nodiscard]] std::string differences(const PacketRetirement& rtl, const PacketRetirement& model);
[[nodiscard]] std::string differences(const PayloadWrite& rtl, const PayloadWrite& model);
[[nodiscard]] std::string differences(const QueueEntry& rtl, const QueueEntry& model);
[[nodiscard]] std::string differences(const TailWrite& rtl, const TailWrite& model);
[[nodiscard]] std::string differences(const RegisterAccess& access, std::uint64_t rtl,
                                      std::uint64_t model);

}  // namespace hfisim
