#include "exec.h"

namespace hfisim {

void bind_exec(pybind11::module_& /*module*/) {}

}  // namespace hfisim
