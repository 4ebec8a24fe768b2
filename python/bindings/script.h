#pragma once

#include <pybind11/pybind11.h>

namespace hfisim {

/// Adds what hfisim.Bench and hfisim.Packet are made of.
void bind_script(pybind11::module_& module);

}  // namespace hfisim
