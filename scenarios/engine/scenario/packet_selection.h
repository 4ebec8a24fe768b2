// The keys that select packets: of a fault rule, of a hold's release, or of a script.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hfisim/base/settings.h"
#include "hfisim/host/common/packet_decoder.h"
#include "hfisim/scenarios/engine/input/value.h"
#include "hfisim/scenarios/engine/scenario/traffic_entry.h"

namespace hfisim {

struct PacketSelection {
  std::optional<NodeId> src;
  std::optional<NodeId> dst;
  std::vector<std::size_t> opcodes;                  ///< indexes into PacketDecoder::opcodes()
  std::vector<std::optional<std::uint64_t>> fields;  ///< parallel to PacketDecoder::selectors()
  std::optional<std::uint64_t> entry;
  std::optional<std::uint64_t> attempt;
  std::optional<Duration> after;
  std::optional<Duration> until;

  friend bool operator==(const PacketSelection&, const PacketSelection&) = default;
};

void declare(Settings& keys, PacketSelection& selection, const PacketDecoder& decoder);
/// Throws InputError for keys that contradict each other.
void check_consistent(const PacketSelection& selection, std::string_view path);
/// A table that has no other keys.
[[nodiscard]] PacketSelection read_selection(const Table& table, std::string_view path,
                                             const PacketDecoder& decoder);

/// Such a selection also acts while the nodes connect and disconnect.
[[nodiscard]] bool names_connection(const PacketSelection& selection, const PacketDecoder& decoder);
/// A key of the selection that only a MessageTracker can answer, if it has one.
[[nodiscard]] std::optional<std::string_view> tracked_key(const PacketSelection& selection,
                                                          const PacketDecoder& decoder);

/// What a packet's own bytes can show: the untracked selectors, then every opcode's header fields.
[[nodiscard]] const std::vector<std::string>& field_names(const PacketDecoder& decoder);
/// One of those. Nothing if the packet lacks it.
[[nodiscard]] std::optional<std::uint64_t> field_of(ConstBytes packet, std::string_view name,
                                                    const PacketDecoder& decoder);

}  // namespace hfisim
