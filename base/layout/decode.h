// Splits a word copied from a log or a waveform into its fields, from the low bit to the high.
// The names are those of tests/data/hfi-vectors.json.
#pragma once

#include <cstdint>

#include "hfisim/base/named_values.h"

namespace hfisim {

[[nodiscard]] NamedValues decode_rhf(std::uint64_t word);
[[nodiscard]] NamedValues decode_tidflow(std::uint64_t word);

}  // namespace hfisim
