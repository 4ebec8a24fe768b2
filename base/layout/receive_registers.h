// The registers of the receive side, by chip offset (hfi-hardware.md 3.3 and 4).
#pragma once

#include <cstdint>

#include "hfisim/base/field.h"

namespace hfisim::reg {

inline constexpr std::uint32_t kBytes = 8;
inline constexpr std::uint32_t kContexts = 160;
inline constexpr std::uint32_t kRcvArrayEntries = 65536;  // chosen

inline constexpr std::uint32_t kReceiveBase = 0x1000000;
inline constexpr std::uint32_t kKernelBase = 0x1100000;
inline constexpr std::uint32_t kKernelStride = 0x100;
inline constexpr std::uint32_t kRcvArrayBase = 0x1200000;
inline constexpr std::uint32_t kUserBase = 0x1300000;
inline constexpr std::uint32_t kUserStride = 0x1000;
inline constexpr std::uint32_t kReceiveEnd = 0x1400000;

/// Chip-wide switches (chosen). It resets to 0.
inline constexpr std::uint32_t kRcvOptions = kReceiveBase;
namespace options {
using FecnRule = Field<0, 1>;    ///< the RSM rule of 5.4 is installed
using EccErratum = Field<1, 1>;  ///< the erratum of 2.2 is modelled
}  // namespace options

/// Offsets in a context's user page.
enum User : std::uint32_t {
  kRcvHdrTail = 0x000,
  kRcvHdrHead = 0x008,
  kRcvEgrIndexTail = 0x010,
  kRcvEgrIndexHead = 0x018,
  kRcvEgrOffsetTail = 0x020,
  kRcvTidFlowTable = 0x800,
};

constexpr std::uint32_t tidflow(std::uint32_t flow) { return kRcvTidFlowTable + 8 * flow; }

using HdrHeadDwords = Field<0, 19>;
using HdrInterruptCount = Field<32, 8>;
using EgrHeadIndex = Field<0, 11>;

/// Offsets in a context's kernel block. RcvCtxtCtrl is sourced; the rest are chosen.
enum Kernel : std::uint32_t {
  kRcvCtxtCtrl = 0x00,
  kRcvEgrCtrl = 0x10,
  kRcvTidCtrl = 0x18,
  kRcvKeyCtrl = 0x20,
  kRcvHdrAddr = 0x28,
  kRcvHdrCnt = 0x30,
  kRcvHdrEntSize = 0x38,
  kRcvHdrTailAddr = 0x48,
};

namespace ctxt_ctrl {
using Enable = Field<0, 1>;
using OnePacketPerEgrBuffer = Field<1, 1>;
using DontDropEgrFull = Field<2, 1>;
using DontDropRhqFull = Field<3, 1>;
using TidFlowEnable = Field<4, 1>;
using IntrAvail = Field<5, 1>;
using TailUpd = Field<6, 1>;
using EgrBufSize = Field<8, 3>;
}  // namespace ctxt_ctrl

// RcvEgrCtrl and RcvTidCtrl: a range of the RcvArray, in groups of 8 entries.
using RangeBaseGroups = Field<0, 13>;
using RangeGroups = Field<32, 9>;

// RcvKeyCtrl.
using JobKey = Field<0, 16>;
using JobKeyEnable = Field<33, 1>;

// RcvHdrAddr and RcvHdrTailAddr.
using Address = Field<0, 48>;
// RcvHdrCnt: entries, in units of 32.
using HdrCount = Field<0, 9>;
inline constexpr std::uint32_t kHdrCountUnit = 32;
// RcvHdrEntSize: 1, 2 or 4, for entries of 2, 16 or 32 dwords.
using HdrEntrySizeCode = Field<0, 3>;

constexpr std::uint32_t user(std::uint32_t context, std::uint32_t offset) {
  return kUserBase + kUserStride * context + offset;
}
constexpr std::uint32_t kernel(std::uint32_t context, Kernel offset) {
  return kKernelBase + kKernelStride * context + offset;
}
constexpr std::uint32_t rcvarray(std::uint32_t index) { return kRcvArrayBase + 8 * index; }

}  // namespace hfisim::reg
