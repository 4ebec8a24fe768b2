// PSM's part of the packet header: opcodes, and bytes 28-55 (docs/spec/psm-protocol.md 1.1).
#pragma once

#include <cstdint>

#include "hfisim/base/layout/header.h"
#include "hfisim/base/layout/tidflow.h"
#include "hfisim/base/wrapping.h"
#include "hfisim/host/common/handle_code.h"

namespace hfisim::psm {

enum class Opcode : std::uint8_t {
  kTiny = 0xC1,
  kShort,
  kEager,
  kLongRts,
  kLongCts,
  kLongData,
  kExpTid,
  kExpTidCompletion,
  kAck,
  kNak,
  kBecn,
  kErrChk,
  kErrChkGen,
  kConnectRequest,
  kConnectReply,
  kDisconnectRequest,
  kDisconnectReply,
  kAmRequestNoReply,
  kAmRequest,
  kAmReply,
};

inline Opcode opcode_of(const Header& header) {
  return static_cast<Opcode>(header.get<bth::Opcode>());
}

constexpr bool is_known(Opcode op) { return op >= Opcode::kTiny && op <= Opcode::kAmReply; }
constexpr bool is_tagged(Opcode op) { return op >= Opcode::kTiny && op <= Opcode::kLongRts; }
constexpr bool is_active(Opcode op) { return op >= Opcode::kAmRequestNoReply && is_known(op); }
constexpr bool is_connection(Opcode op) {
  return op >= Opcode::kConnectRequest && op <= Opcode::kDisconnectReply;
}
/// Takes a PSN on a go-back-N flow (HDR-11).
constexpr bool is_sequenced(Opcode op) {
  return is_known(op) && op != Opcode::kExpTid &&
         (op < Opcode::kAck || op > Opcode::kDisconnectReply);
}

/// The BTH flow of everything but EXPTID (HDR-4).
enum FlowId : std::uint32_t { kPioFlow = 0, kDmaFlow = 1, kTidflowControl = 2 };
inline constexpr std::uint32_t kGoBackNFlows = 2;

using MessageSequence = Wrapping<16, struct MessageSequenceTag>;
using tidflow::Sequence;

/// HDR-3, HDR-6 and HDR-9. Fields overlap: the opcode says which apply.
namespace field {
using MsgSeq = Le32<20, 0, 16>;
using TinyLength = Le32<20, 16, 4>;
using Flags = Le32<28, 0, 6>;
using Blocking = Le32<28, 0, 1>;
using HasChecksum = Le32<28, 1, 1>;
using AmIsTiny = Le32<28, 2, 1>;
using ConnIdx = Le32<28, 6, 26>;
using Ack = Le32<32, 0, 31>;

using Tag0 = Le32<36>;
using Tag1 = Le32<40>;
using Tag2 = Le32<44>;
using MessageLength = Le32<48>;
using Offset = kdeth::PayloadOffset;
using SendToken = Le32<52>;
using ReceiveToken = Le32<44>;

/// The (generation, sequence) at which a grant starts, or a completion ends.
using WindowPsn = Le32<36, 0, 31>;
/// The (generation, sequence) from which a tidflow NAK asks for the rest.
using RestartPsn = Le32<52, 0, 31>;
using RdGenc = Le16<38>;
using GapSize = Le32<44>;

// AM-1.
using AmLength = Le32<36, 0, 4>;
using AmArguments = Le32<36, 4, 4>;
using AmHandler = Le32<36, 8, 8>;

// Where message bytes ride in the header.
inline constexpr std::size_t kTinyData = 48;
inline constexpr std::size_t kAmData = 40;
inline constexpr std::size_t kShortTail = 52;
inline constexpr std::size_t kLongDataHead = 36;
inline constexpr std::size_t kWindowHead = 32;
inline constexpr std::size_t kWindowTail = 35;
}  // namespace field

inline constexpr std::uint32_t kMaxTinyBytes = 8;

/// The two places for a descriptor id, reuse count first (HDR-8).
template <std::size_t Offset>
struct DescriptorField {
  static Handle get(const Header& header) {
    return {.index = header.get<Le32<Offset + 4>>(), .reuse = header.get<Le32<Offset>>()};
  }
  static void set(Header& header, Handle id) {
    header.set<Le32<Offset>>(id.reuse);
    header.set<Le32<Offset + 4>>(id.index);
  }
};
using FirstDescriptor = DescriptorField<40>;
using SecondDescriptor = DescriptorField<48>;

inline std::uint64_t tag_of(const Header& header) {
  return std::uint64_t{header.get<field::Tag1>()} << 32 | header.get<field::Tag0>();
}
inline void set_tag(Header& header, std::uint64_t tag) {
  header.set<field::Tag0>(tag).set<field::Tag1>(tag >> 32);
}

inline ConstBytes inline_bytes(const Header& header, std::size_t offset, std::size_t length) {
  return ConstBytes(header.bytes).subspan(offset, length);
}
inline void set_inline_bytes(Header& header, std::size_t offset, ConstBytes bytes) {
  std::ranges::copy(bytes, header.bytes.begin() + offset);
}

/// Asking for an ACK also clears SH, since software must see the packet to answer it (WK-30).
inline void request_ack(Header& header) { header.set<bth::AckRequest>(1).set<kdeth::Sh>(0); }

/// A request's token on the wire: its handle, with 8 bits of the reuse count (HDR-12, WK-5).
using Token = HandleCode<24, 8>;

}  // namespace hfisim::psm
