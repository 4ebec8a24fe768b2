// Comes just before the sources that Verilator writes, so that a loop in the RTL that never ends,
// such as one whose counter is a bit too narrow, fails the run and does not hang it.
#pragma once

#include <verilated_dpi.h>

#include "prelude.h"

#define while(...) while (hfisim::adapter::count_loop_pass(), __VA_ARGS__)
