// An event or a fault as a user names it: "gap", "node1.gap" or "fault[0]".
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "hfisim/scenarios/engine/input/value.h"

namespace hfisim {

struct CataloguedEvent {
  std::string_view name;
  std::string_view folder;  ///< of the source that declares it
  std::string_view format;
};

/// Every EventKind of the product. cmake/Events.cmake collects them from their declarations.
[[nodiscard]] std::span<const CataloguedEvent> event_catalogue();

struct EventPattern {
  std::string spelling;
  std::optional<std::size_t> fault;
  std::string_view event;  ///< if it is no fault
  /// The node whose host or NIC reports the event. Nothing is any.
  std::optional<std::uint32_t> node;
};

/// Throws InputError. It does not know which faults exist.
[[nodiscard]] EventPattern read_event_pattern(const Value& value, std::string_view path,
                                              std::uint32_t nodes);

}  // namespace hfisim
