// The 20-byte RUDP header (docs/spec/rudp.md, Packets).
#pragma once

#include <algorithm>
#include <cstdint>

#include "hfisim/base/field.h"
#include "hfisim/base/wrapping.h"

namespace hfisim::rudp {

enum class Opcode : std::uint16_t { kFirst = 0x01, kLast = 0x02, kNak = 0x83, kAck = 0x84 };

constexpr bool is_data(Opcode opcode) {
  return opcode == Opcode::kFirst || opcode == Opcode::kLast;
}
constexpr bool is_reply(Opcode opcode) { return opcode == Opcode::kAck || opcode == Opcode::kNak; }

using Sequence = Wrapping<16, struct SequenceTag>;

namespace field {
using Opcode = Be16<0>;
using SrcPeerId = Be16<2>;
using ReplySequence = Be16<8>;  ///< ack_seq or nak_seq
using Length = Be16<14>;
using Seqno = Be16<16>;
}  // namespace field

inline constexpr std::size_t kPacketHeaderBytes = 20;
/// A message of up to this length is copied when it is posted (RUDP-W12).
inline constexpr std::size_t kInjectBytes = 64;
inline constexpr std::uint32_t kMaxConnections = 16384;
inline constexpr std::uint64_t kMaxMessageBytes = 0xFFFF'FFFF;

struct PacketHeader {
  Opcode opcode{};  ///< any 16 bits, if it was read from the wire
  std::uint32_t src_peer_id = 0;
  Sequence sequence;  ///< seqno, ack_seq or nak_seq
  std::size_t length_bytes = 0;

  /// Both take kPacketHeaderBytes. Unused fields are ignored, and written as zeros (RUDP-W10).
  static PacketHeader read(const std::uint8_t* packet) {
    const auto opcode = static_cast<Opcode>(field::Opcode::get(packet));
    const std::uint32_t id = field::SrcPeerId::get(packet);
    if (is_reply(opcode)) return {opcode, id, Sequence{field::ReplySequence::get(packet)}};
    return {opcode, id, Sequence{field::Seqno::get(packet)}, field::Length::get(packet)};
  }

  void write(std::uint8_t* packet) const {
    std::fill_n(packet, kPacketHeaderBytes, 0);
    field::Opcode::set(packet, static_cast<std::uint16_t>(opcode));
    field::SrcPeerId::set(packet, src_peer_id);
    if (is_reply(opcode)) return field::ReplySequence::set(packet, sequence.value());
    field::Length::set(packet, length_bytes);
    field::Seqno::set(packet, sequence.value());
  }
};

}  // namespace hfisim::rudp
