// What `hfisim rtl check` needs of the bridge.
#pragma once

#include <pybind11/pybind11.h>

namespace hfisim {

void bind_rtl(pybind11::module_& module);

}  // namespace hfisim
