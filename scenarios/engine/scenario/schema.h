// Every scenario key, described for the generators of the Python classes and the reference page.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hfisim/scenarios/engine/input/value.h"

namespace hfisim {

struct KeySchema {
  std::string name;
  std::string unit;
  std::string meaning;
  std::string accepted;
  std::optional<Value> initial;  ///< as a user would write it
  std::string default_note;
  bool is_list = false;
  bool is_required = false;
  bool takes_any = false;
};

struct TableSchema {
  /// "top", "nic", "host", "timing", "switch", "traffic", "operation", "fault", "selection" or
  /// "action".
  std::string kind;
  /// The protocol, NIC, operation or action that alone has these keys, if any.
  std::string variant;
  std::string meaning;
  bool selects_packets = false;
  bool needs_hfi = false;
  std::vector<KeySchema> keys;
};

[[nodiscard]] std::vector<TableSchema> scenario_schema();

/// Where a key of this name can be written, such as "in [nic] for usnic". Empty if nowhere.
[[nodiscard]] std::string homes_of_key(std::string_view name);

}  // namespace hfisim
