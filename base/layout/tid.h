// A RcvArray entry, and the tidinfo word that describes one to software (hfi-hardware.md 4).
#pragma once

#include <bit>
#include <cstdint>

#include "hfisim/base/field.h"

namespace hfisim::rcvarray {

using RtAddr = Field<0, 36>;
using RtBufSize = Field<36, 4>;
using RtWriteEnable = Field<63, 1>;

inline constexpr std::uint32_t kMaxSizeCode = 10;
inline constexpr std::uint32_t kGroupEntries = 8;
inline constexpr std::uint32_t kMaxExpectedEntries = 2048;
inline constexpr std::uint32_t kMaxEagerEntries = 2048;
inline constexpr std::uint64_t kInvalidate = RtWriteEnable::kMask;

/// `size_bytes` is a power of two, from 4 KiB to 2 MiB.
constexpr std::uint32_t size_code(std::uint32_t size_bytes) {
  return static_cast<std::uint32_t>(std::bit_width(size_bytes / kPageBytes));
}
/// 0 for a code that names no size.
constexpr std::uint32_t size_bytes(std::uint32_t code) {
  return code == 0 || code > kMaxSizeCode ? 0 : kPageBytes << (code - 1);
}
constexpr std::uint64_t entry(BusAddress address, std::uint32_t size_bytes) {
  return RtWriteEnable::kMask | RtBufSize::of(size_code(size_bytes)) |
         RtAddr::of(address / kPageBytes);
}

}  // namespace hfisim::rcvarray

namespace hfisim::tidinfo {

using Pages = Field<0, 11>;
using TidCtrl = Field<20, 2>;
using Tid = Field<22, 10>;

/// TIDCtrl, here and in KDETH: which entries of a pair are meant.
enum Control : std::uint32_t { kEager = 0, kEven = 1, kOdd = 2, kBoth = 3 };

inline constexpr std::uint32_t kMaxPages = 512;

constexpr std::uint32_t word(std::uint32_t tid, std::uint32_t control, std::uint32_t pages) {
  return static_cast<std::uint32_t>(Tid::of(tid) | TidCtrl::of(control) | Pages::of(pages));
}
constexpr std::uint32_t length_bytes(std::uint32_t word) { return Pages::get(word) * kPageBytes; }

}  // namespace hfisim::tidinfo
