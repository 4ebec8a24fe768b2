#include "hfisim/base/layout/crc.h"

#include <isa-l/crc.h>

#include "hfisim/base/layout/header.h"

namespace hfisim {
namespace {

constexpr std::size_t kHcrcCoversBytes = kdeth::JobKey::kEnd;

Header without_fecn(ConstBytes packet) { return Header::of(packet).set<bth::Fecn>(0); }

std::uint16_t compute_hcrc(ConstBytes packet) {
  const auto of = [](const std::uint8_t* at) { return crc16_t10dif(0xFFFF, at, kHcrcCoversBytes); };
  return bth::Fecn::get(packet.data()) == 0 ? of(packet.data())
                                            : of(without_fecn(packet).bytes.data());
}

std::uint32_t crc32c(ConstBytes bytes, std::uint32_t so_far) {
  return crc32_iscsi(const_cast<std::uint8_t*>(bytes.data()), static_cast<int>(bytes.size()),
                     so_far);
}

}  // namespace

void insert_hcrc(Bytes packet) {
  if (packet.size() >= kdeth::Hcrc::kEnd) kdeth::Hcrc::set(packet.data(), compute_hcrc(packet));
}

bool hcrc_is_right(ConstBytes packet) {
  return packet.size() >= kdeth::Hcrc::kEnd &&
         kdeth::Hcrc::get(packet.data()) == compute_hcrc(packet);
}

std::uint32_t compute_icrc(ConstBytes packet) {
  const std::size_t header_bytes = std::min<std::size_t>(packet.size(), kHeaderBytes);
  const Header header = without_fecn(packet);
  return ~crc32c(packet.subspan(header_bytes),
                 crc32c(ConstBytes{header.bytes}.first(header_bytes), 0xFFFFFFFF));
}

void seal(Packet& packet) {
  if (!packet.sideband.crc) packet.sideband.crc = compute_icrc(packet.bytes());
}

bool icrc_is_right(const Packet& packet) {
  return !packet.sideband.crc || *packet.sideband.crc == compute_icrc(packet.bytes());
}

}  // namespace hfisim
