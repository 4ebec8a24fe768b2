// Verilator's FST writer.
#include "prelude.h"

// NOLINTNEXTLINE(bugprone-suspicious-include): it must follow the prelude.
#include <verilated_fst_c.cpp>
