// The [expect] table: bounds on counters, checked when a run ends.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hfisim/base/named_values.h"
#include "hfisim/scenarios/engine/input/value.h"

namespace hfisim {

struct Expectation {
  std::string counter;  ///< such as "node1.nic.RxTidFLSMs"
  std::optional<std::uint64_t> min;
  std::optional<std::uint64_t> max;
};

/// The counters that exist in a scenario.
struct CounterCatalogue {
  std::uint32_t nodes = 0;
  NamedValues nic;
  NamedValues host;
};

/// Keys may be dotted or nested. A counter that does not exist is refused.
[[nodiscard]] std::vector<Expectation> read_expectations(const Table& table,
                                                         const CounterCatalogue& counters);

/// Throws CheckFailure("expect"), naming every bound that does not hold.
void check_expectations(const std::vector<Expectation>& expectations, const NamedValues& counters);

}  // namespace hfisim
