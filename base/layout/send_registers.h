// The registers and PIO windows of the send side, by chip offset, and the SDMA descriptor.
// Only the 16 MiB start-of-packet alias and the counts of contexts and engines are sourced
// (hfi-hardware.md 6). The rest of the layout is chosen.
#pragma once

#include <cstdint>

#include "hfisim/base/field.h"
#include "hfisim/base/layout/receive_registers.h"

namespace hfisim::reg {

inline constexpr std::uint32_t kEngines = 16;

/// Whatever sends packets: send contexts 0 to 159, and then the SDMA engines.
inline constexpr std::uint32_t kSenders = kContexts + kEngines;
constexpr std::uint32_t engine_sender(std::uint32_t engine) { return kContexts + engine; }
constexpr bool is_engine(std::uint32_t sender) { return sender >= kContexts; }

inline constexpr std::uint32_t kSendBase = 0x1800000;
inline constexpr std::uint32_t kSendStride = 0x100;
inline constexpr std::uint32_t kSendEnd = kSendBase + kSendStride * kSenders;

/// Offsets in a sender's block.
enum Send : std::uint32_t {
  kSendCtrl = 0x00,         ///< any write restarts the sender, with both counts at 0
  kSendStatus = 0x08,       ///< read only
  kSendCheck = 0x10,        ///< what a packet must carry to be let out
  kSendReportAddr = 0x18,   ///< where the credit word, or an engine's head, is written
  kSendCreditForce = 0x20,  ///< context: any write asks for a credit word
  kSendRingAddr = 0x28,     ///< engine: the descriptor ring
  kSendTail = 0x30,         ///< engine: the doorbell, an index into the ring
};

namespace send_ctrl {
using Enable = Field<0, 1>;
using RingEntries = Field<16, 16>;  ///< a context's blocks, or an engine's descriptors
using CreditThreshold = Field<32, 11>;
}  // namespace send_ctrl

namespace send_status {
using Position = Field<0, 16>;  ///< a context's count of freed blocks, or an engine's head
using HaltCause = Field<16, 3>;
}  // namespace send_status

namespace send_check {
using Slid = Field<0, 16>;
using JobKey = Field<16, 16>;
using PKey = Field<32, 16>;
using MtuBytes = Field<48, 14>;
}  // namespace send_check

constexpr std::uint32_t send(std::uint32_t sender, Send offset) {
  return kSendBase + kSendStride * sender + offset;
}

inline constexpr std::uint32_t kPioBase = 0x2000000;

/// An address less kPioBase. The context's number is split round the start-of-packet bit.
namespace pio_window {
using Offset = Field<0, 17>;
using ContextLow = Field<17, 7>;
using StartOfPacket = Field<24, 1>;
using ContextHigh = Field<25, 1>;

constexpr std::uint32_t context(std::uint32_t relative) {
  return ContextHigh::get(relative) * (ContextLow::kMax + 1) + ContextLow::get(relative);
}
}  // namespace pio_window

inline constexpr std::uint32_t kPioEnd = kPioBase + 64 * kMiB;

constexpr std::uint32_t pio(std::uint32_t context, std::uint32_t offset, bool start_of_packet) {
  using namespace pio_window;
  return static_cast<std::uint32_t>(kPioBase + ContextHigh::of(context / (ContextLow::kMax + 1)) +
                                    StartOfPacket::of(start_of_packet) + ContextLow::of(context) +
                                    Offset::of(offset));
}

}  // namespace hfisim::reg

/// Two little-endian words. A packet is the bytes of consecutive descriptors up to one with Last.
/// The first of them starts with the whole PBC.
namespace hfisim::sdma::descriptor {

using Address = Field<0, 48>;
using LengthBytes = Field<48, 14>;
using Last = Field<62, 1>;
using ReportHead = Field<63, 1>;  ///< with Last: write the head to memory once the packet is out

/// In the second word: whose packet it is. Only the sideband carries it on.
using Context = Le16<8, 0, 8>;

inline constexpr std::uint32_t kBytes = 16;

}  // namespace hfisim::sdma::descriptor
