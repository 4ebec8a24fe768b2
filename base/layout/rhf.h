// The receive header flags: the word that ends each header queue entry (hfi-hardware.md 2).
#pragma once

#include <cstdint>

#include "hfisim/base/field.h"

namespace hfisim::rhf {

using PktLen = Field<0, 12>;
using RcvType = Field<12, 3>;
using UseEgrBfr = Field<15, 1>;
using EgrIndex = Field<16, 11>;
using DcInfo = Field<27, 1>;
using RcvSeq = Field<28, 4>;
using EgrOffset = Field<32, 12>;
using HdrqOffset = Field<44, 9>;
using KHdrLenErr = Field<53, 1>;
using DcUncErr = Field<54, 1>;
using DcErr = Field<55, 1>;
using RcvTypeErr = Field<56, 3>;
using TidErr = Field<59, 1>;
using LenErr = Field<60, 1>;
using EccErr = Field<61, 1>;
using IcrcErr = Field<63, 1>;
/// Every error bit at once: PSM's flag word.
using Errors = Field<53, 11>;

inline constexpr std::uint32_t kBytes = 8;
inline constexpr std::uint32_t kEgrOffsetUnitBytes = 64;
inline constexpr std::uint64_t kDataErrors = KHdrLenErr::kMask | DcUncErr::kMask | DcErr::kMask |
                                             LenErr::kMask | EccErr::kMask | IcrcErr::kMask;

enum Type : std::uint32_t { kExpected = 0, kEager = 1, kIb = 2, kError = 3, kBypass = 4 };

/// RcvTypeErr of an expected packet.
enum FlowError : std::uint32_t { kFlowSequenceError = 2, kFlowGenerationError = 4 };

/// RcvTypeErr of a packet of type Error.
enum HeaderError : std::uint32_t {
  kOpCodeErr = 1,
  kKHdrMinLenErr = 2,
  kKHdrHcrcErr = 3,
  kKHdrKVerErr = 4,
  kContextErr = 5,
  kKHdrTidErr = 6,
};

inline constexpr std::uint32_t kFirstRcvSeq = 1;
inline constexpr std::uint32_t kLastRcvSeq = 13;
constexpr std::uint32_t next_rcv_seq(std::uint32_t seq) {
  return seq == kLastRcvSeq ? kFirstRcvSeq : seq + 1;
}

}  // namespace hfisim::rhf
