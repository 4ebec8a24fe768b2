// Integers with names, in a fixed order: counters, or the fields of a decoded word.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hfisim {

struct NamedValue {
  std::string name;
  std::uint64_t value = 0;
  friend bool operator==(const NamedValue&, const NamedValue&) = default;
};

using NamedValues = std::vector<NamedValue>;

/// Appends those of `more` whose names `values` lacks.
void add_missing(NamedValues& values, const NamedValues& more);

}  // namespace hfisim
