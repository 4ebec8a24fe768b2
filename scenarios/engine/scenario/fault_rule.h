// One [[fault]] table.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hfisim/base/settings.h"
#include "hfisim/base/tap.h"
#include "hfisim/host/common/packet_decoder.h"
#include "hfisim/scenarios/engine/input/value.h"
#include "hfisim/scenarios/engine/scenario/actions.h"
#include "hfisim/scenarios/engine/scenario/packet_selection.h"

namespace hfisim {

enum class RhfError { kIcrc, kEcc, kLen, kDc, kDcUncorrectable, kKdethLength };

struct Trigger {
  std::vector<std::uint64_t> nth;  ///< ascending
  std::optional<std::uint64_t> every;
  std::optional<double> probability;
  friend bool operator==(const Trigger&, const Trigger&) = default;
};

/// The later packet that a held one waits for.
struct Release {
  PacketSelection selection;
  std::vector<std::string> same;  ///< fields in which it agrees with the held packet
  std::uint64_t nth = 1;
  friend bool operator==(const Release&, const Release&) = default;
};

/// Each action uses only the members that it declares.
struct FaultRule {
  Action action = Action::kDrop;
  bool optional = false;
  std::optional<std::size_t> armed_by;
  PacketSelection selection;
  Trigger trigger;

  Duration by{0};
  std::optional<std::uint32_t> payload_offset;
  std::optional<std::uint32_t> header_offset;
  std::optional<std::uint32_t> flipped_bits;
  bool undetected = false;
  std::uint32_t kept_bytes = 0;
  std::vector<RhfError> errors;
  Release release;

  NodeId node = 0;
  StallUnit unit = StallUnit::kHost;
  Duration at{0};
  Duration duration{0};
  std::uint16_t communicator = 0;
  std::string hex;
  std::vector<std::uint8_t> injected;
  bool raw = false;
  bool is_addressed = false;  ///< `injected` has its addresses already

  friend bool operator==(const FaultRule&, const FaultRule&) = default;
};

/// The others act on packets or on a NIC.
inline bool acts_on_a_host(const FaultRule& rule) {
  return info_of(rule.action).acts_on_a_host ||
         (rule.action == Action::kStall && rule.unit == StallUnit::kHost);
}

// The keys of every rule, of those that select packets, and of `rule.action` alone.
void declare_common_keys(Settings& keys, FaultRule& rule);
void declare_selection_keys(Settings& keys, FaultRule& rule, const PacketDecoder& decoder);
void declare_action_keys(Settings& keys, FaultRule& rule);

[[nodiscard]] FaultRule read_fault_rule(const Table& table, std::string_view path,
                                        const PacketDecoder& decoder);

}  // namespace hfisim
