// What `hfisim exec` needs of the engine.
#pragma once

#include <pybind11/pybind11.h>

namespace hfisim {

void bind_exec(pybind11::module_& module);

}  // namespace hfisim
