// Verilator's run-time library, with all that the RTL prints turned to standard error.
#include <cstdio>

#include "prelude.h"

#undef stdout
#define stdout stderr

// NOLINTBEGIN(bugprone-suspicious-include)
#include <verilated.cpp>
#include <verilated_dpi.cpp>
#include <verilated_probdist.cpp>
#include <verilated_threads.cpp>
#if VM_COVERAGE
#include <verilated_cov.cpp>
#endif
// NOLINTEND(bugprone-suspicious-include)
