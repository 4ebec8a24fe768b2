#include "hfisim/scenarios/wire_check/psm_packet.h"

#include <array>

#include "hfisim/scenarios/wire_check/objection.h"

namespace hfisim::wire_check {
namespace {

constexpr std::uint32_t kTinyBytes = 8;

constexpr std::array kNames{
    "TINY",
    "SHORT",
    "EAGER",
    "LONG_RTS",
    "LONG_CTS",
    "LONG_DATA",
    "EXPTID",
    "EXPTID_COMPLETION",
    "ACK",
    "NAK",
    "BECN",
    "ERR_CHK",
    "ERR_CHK_GEN",
    "CONNECT_REQUEST",
    "CONNECT_REPLY",
    "DISCONNECT_REQUEST",
    "DISCONNECT_REPLY",
    "AM_REQUEST_NOREPLY",
    "AM_REQUEST",
    "AM_REPLY",
};

bool may_use_its_flow(const PsmPacket& packet) {
  if (packet.opcode() == Opcode::kExpTid) return true;
  if (packet.opcode() == Opcode::kErrChkGen) return packet.flow() == kTidControlFlow;
  if (packet.is_in(Opcode::kAck, Opcode::kBecn)) return packet.flow() <= kTidControlFlow;
  return packet.flow() < kGoBackNFlows;
}

void check_payload(const PsmPacket& packet) {
  const std::uint32_t length = packet.length();
  const std::uint32_t total = packet.get<field::MessageLength>();
  const bool bare = packet.opcode() == Opcode::kTiny ||
                    packet.is_in(Opcode::kExpTidCompletion, Opcode::kErrChkGen);
  if (bare && length != 0) object("HDR-9", "has {} bytes of payload, but may have none", length);

  switch (packet.opcode()) {
    case Opcode::kTiny:
      if (const std::uint32_t claimed = packet.get<field::TinyLength>(); claimed > kTinyBytes) {
        object("MQ-7", "claims {} bytes, but its header holds {}", claimed, kTinyBytes);
      }
      break;
    case Opcode::kShort:
      if (length != total - total % kDwordBytes) {
        object("MQ-9", "has {} bytes of payload for a message of {}", length, total);
      }
      break;
    case Opcode::kLongRts:
      if (length != 0 && length != total) {
        object("MQ-14", "has {} bytes of payload for a message of {}", length, total);
      }
      break;
    case Opcode::kEager:
    case Opcode::kLongData:
      if (const std::uint64_t end = std::uint64_t{packet.get<field::MessageOffset>()} + length;
          end >= std::uint64_t{total} + kDwordBytes) {
        object("MQ-13", "ends at byte {} of a message of {}", end, total);
      }
      break;
    case Opcode::kConnectRequest:
    case Opcode::kConnectReply:
      if (length < connect::kConnectBytes) {
        object("CON-4", "has {} bytes of payload, but needs {}", length, connect::kConnectBytes);
      }
      break;
    case Opcode::kDisconnectRequest:
    case Opcode::kDisconnectReply:
      if (length != connect::kDisconnectBytes) {
        object("CON-4", "has {} bytes of payload, not {}", length, connect::kDisconnectBytes);
      }
      break;
    default:
      break;
  }
}

}  // namespace

std::string_view name_of(Opcode opcode) {
  const auto index = static_cast<std::size_t>(opcode) - static_cast<std::size_t>(Opcode::kTiny);
  return index < kNames.size() ? kNames[index] : "sent";
}

void check_form(ConstBytes bytes) {
  if (bytes.size() < kHeaderBytes) {
    object("HDR-1", "has {} bytes, but a header takes {}", bytes.size(), kHeaderBytes);
  }
  const PsmPacket packet(bytes);
  const std::uint32_t claimed = packet.get<lrh::PktLen>() * kDwordBytes;
  if (claimed != bytes.size() + kIcrcBytes) {
    object("HDR-2", "has {} bytes with its ICRC, but its LRH says {}", bytes.size() + kIcrcBytes,
           claimed);
  }
  if (packet.get<kdeth::KVer>() != kdeth::kVersion) {
    object("HDR-1", "has KDETH version {}", packet.get<kdeth::KVer>());
  }
  if (!packet.is_in(Opcode::kTiny, Opcode::kAmReply)) {
    object("HDR-9", "has the reserved opcode {:#x}", packet.get<bth::Opcode>());
  }
  if ((packet.get<kdeth::TidCtrl>() != 0) != (packet.opcode() == Opcode::kExpTid)) {
    object("HDR-6", "has TIDCTRL {}", packet.get<kdeth::TidCtrl>());
  }
  if (!may_use_its_flow(packet)) object("HDR-4", "names a flow that its opcode cannot use");
  check_payload(packet);
}

}  // namespace hfisim::wire_check
