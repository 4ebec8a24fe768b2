#pragma once

#include <pybind11/pybind11.h>

namespace hfisim {

/// Adds the functions that choose a backend and run on it.
void bind_run(pybind11::module_& module);

}  // namespace hfisim
