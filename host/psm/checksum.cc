#include "hfisim/host/psm/checksum.h"

#include "hfisim/base/crc32.h"
#include "hfisim/host/psm/wire.h"

namespace hfisim::psm {
namespace {

// A sender leaves FECN and the HCRC as 0, and a switch and the NIC fill them in (WK-23).
std::uint64_t trailer_of(Header header, ConstBytes payload) {
  header.set<bth::Fecn>(0).set<kdeth::Hcrc>(0);
  const std::uint32_t value = ~crc32(payload, crc32(header.bytes));
  return std::uint64_t{value} << 32 | value;
}

}  // namespace

void append_checksum(Header& header, Bytes payload) {
  header.set<field::HasChecksum>(1).set_payload_bytes(static_cast<std::uint32_t>(payload.size()));
  const std::size_t length = payload.size() - kChecksumBytes;
  store<std::uint64_t>(&payload[length], trailer_of(header, payload.first(length)));
}

std::optional<ReceivedPacket> strip_checksum(ReceivedPacket packet) {
  if (packet.payload.size() < kChecksumBytes) return std::nullopt;
  const auto length = static_cast<std::uint32_t>(packet.payload.size() - kChecksumBytes);
  const auto trailer = load<std::uint64_t>(&packet.payload[length]);
  packet.payload = packet.payload.first(length);
  if (trailer != trailer_of(packet.header, packet.payload)) return std::nullopt;
  packet.header.set_payload_bytes(length);
  packet.rhf = rhf::PktLen::with(packet.rhf, lrh::length_dwords(length));
  return packet;
}

}  // namespace hfisim::psm
