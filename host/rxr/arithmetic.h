// What an atomic does to memory (docs/spec/rxr.md, Atomics).
#pragma once

#include <cstddef>

#include "hfisim/host/common/remote_memory.h"

namespace hfisim::rxr {

constexpr bool is_swap(AtomicOp op) { return op >= AtomicOp::kSwapIfEqual; }

[[nodiscard]] std::size_t element_bytes(Datatype datatype);
/// Bit operations take integers alone, and those that order take no complex number.
[[nodiscard]] bool is_defined(AtomicOp op, Datatype datatype);

/// For a defined pair and whole elements, which need not be aligned. `operands`, and for a swap
/// `compare`, are as long as `target`.
void apply(AtomicOp op, Datatype datatype, Bytes target, const std::uint8_t* operands,
           const std::uint8_t* compare);

}  // namespace hfisim::rxr
