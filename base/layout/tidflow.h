// One entry of a context's tidflow table (hfi-hardware.md 5.1).
#pragma once

#include <cstdint>

#include "hfisim/base/field.h"
#include "hfisim/base/wrapping.h"

namespace hfisim::tidflow {

using SeqNum = Field<0, 11>;
using GenVal = Field<11, 20>;
using FlowValid = Field<32, 1>;
using HdrSuppEnabled = Field<33, 1>;
using KeepAfterSeqErr = Field<34, 1>;
using KeepOnGenErr = Field<35, 1>;
using KeepPayloadOnGenErr = Field<36, 1>;
// Sticky, and cleared by writing 1.
using SeqMismatch = Field<37, 1>;
using GenMismatch = Field<38, 1>;

inline constexpr std::uint32_t kFlows = 32;

/// Wraps from 2047 to 0 without carrying into the generation.
using Sequence = Wrapping<11, struct SequenceTag>;

/// The value that starts or restarts a flow.
constexpr std::uint64_t armed(std::uint32_t generation, Sequence sequence, bool suppress_headers) {
  return SeqNum::of(sequence.value()) | GenVal::of(generation) | FlowValid::kMask |
         HdrSuppEnabled::of(suppress_headers) | KeepAfterSeqErr::kMask | KeepOnGenErr::kMask |
         SeqMismatch::kMask | GenMismatch::kMask;
}

/// The value that makes late packets vanish: a generation that is never given out.
inline constexpr std::uint64_t kParked = SeqNum::kMask | GenVal::kMask | FlowValid::kMask |
                                         KeepAfterSeqErr::kMask | SeqMismatch::kMask |
                                         GenMismatch::kMask;

}  // namespace hfisim::tidflow
