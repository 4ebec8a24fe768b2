// Plain data between Python and the engine. No engine object ever crosses.
#pragma once

#include <pybind11/pybind11.h>

#include "hfisim/base/bytes.h"
#include "hfisim/base/coverage.h"
#include "hfisim/base/named_values.h"
#include "hfisim/scenarios/engine/input/value.h"
#include "hfisim/scenarios/engine/scenario/schema.h"

namespace hfisim {

/// Throws InputError for a value that no scenario key can take.
Table to_table(const pybind11::dict& table);

pybind11::bytes to_python(ConstBytes bytes);
/// Valid while the object is.
ConstBytes view_of(const pybind11::bytes& bytes);

pybind11::dict to_python(const NamedValues& values);
pybind11::dict to_python(const Table& table);
pybind11::dict to_python(const TableSchema& table);

/// The hits of each bin that has any, by name.
pybind11::dict to_python(const Coverage& coverage);
/// Of each group: its name, rules, meaning, axes, illegal patterns with their reasons, and bins.
pybind11::list cover_groups();

}  // namespace hfisim
