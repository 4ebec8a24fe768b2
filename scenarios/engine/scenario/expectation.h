// The [expect] table: bounds on counters and on the time, and an order of events, checked when a
// run ends.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hfisim/base/named_values.h"
#include "hfisim/base/time.h"
#include "hfisim/scenarios/engine/input/value.h"
#include "hfisim/scenarios/engine/scenario/event_pattern.h"

namespace hfisim {

struct Expectation {
  enum class Kind { kCounter, kTime, kOrder };

  std::string counter;  ///< such as "node1.nic.RxTidFLSMs", or else "time" or "order"
  Kind kind = Kind::kCounter;
  std::optional<std::uint64_t> min;  ///< a time is in picoseconds
  std::optional<std::uint64_t> max;
  std::vector<EventPattern> order;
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

/// Throws CheckFailure("expect"), naming all that does not hold. `disorder` is what OrderCheck
/// found.
void check_expectations(const std::vector<Expectation>& expectations, const NamedValues& counters,
                        Duration time, const std::string& disorder);

}  // namespace hfisim
