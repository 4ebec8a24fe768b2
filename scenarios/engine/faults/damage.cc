#include "hfisim/scenarios/engine/faults/damage.h"

#include <algorithm>
#include <array>

#include "hfisim/base/layout/crc.h"
#include "hfisim/base/layout/header.h"

namespace hfisim {
namespace {

constexpr std::size_t kFecnByte = 12;
constexpr std::uint8_t kFecnBit = 0x80;

bool lists(const FaultRule& rule, RhfError error) {
  return std::ranges::find(rule.errors, error) != rule.errors.end();
}

void change_byte(Packet& packet, std::size_t at, RandomStream& random) {
  if (at >= packet.size()) return;  // another rule has cut it off
  auto flipped = static_cast<std::uint8_t>(1 + random.below(255));
  if (at == kFecnByte && flipped == kFecnBit) flipped = 1;  // FECN alone is no damage
  packet.bytes()[at] ^= flipped;
}

void change_payload(Packet& packet, std::size_t header_bytes, RandomStream& random) {
  if (packet.size() <= header_bytes) return;
  change_byte(packet, header_bytes + random.below(packet.size() - header_bytes), random);
}

void corrupt(const FaultRule& rule, Packet& packet, std::size_t header_bytes,
             RandomStream& random) {
  if (rule.header_offset) {
    change_byte(packet, *rule.header_offset, random);
  } else if (rule.payload_offset) {
    change_byte(packet, header_bytes + *rule.payload_offset, random);
  } else if (packet.size() > header_bytes) {
    change_payload(packet, header_bytes, random);
  } else {
    change_byte(packet, random.below(packet.size()), random);
  }
}

void cause_length_errors(const FaultRule& rule, Packet& packet) {
  const bool wrong_length = lists(rule, RhfError::kLen);
  if (lists(rule, RhfError::kKdethLength)) {
    packet.resize(kHeaderBytes - kDwordBytes);
    if (!wrong_length) {
      lrh::PktLen::set(packet.bytes().data(), lrh::length_dwords(0) - 1);
      insert_hcrc(packet.bytes());
    }
  } else if (wrong_length && packet.size() >= kHeaderBytes + kDwordBytes) {
    packet.resize(packet.size() - kDwordBytes);
  } else if (wrong_length) {
    // With no payload to lose, a packet can only be too long.
    packet.resize(packet.size() + kDwordBytes);
    std::ranges::fill(packet.bytes().last(kDwordBytes), 0);
  }
}

void cause_link_errors(const FaultRule& rule, Packet& packet, std::size_t header_bytes,
                       RandomStream& random) {
  const bool ecc = lists(rule, RhfError::kEcc);
  const bool dc = lists(rule, RhfError::kDc);
  const bool uncorrectable = lists(rule, RhfError::kDcUncorrectable);
  packet.sideband.ecc_error |= ecc;
  packet.sideband.ended_bad |= dc;
  packet.sideband.link_uncorrectable |= uncorrectable;
  // Really bad bytes, so that a host that ignores the flag is caught.
  if (ecc || dc || uncorrectable) change_payload(packet, header_bytes, random);
}

void damage_before_crc(const FaultRule& rule, Packet& packet, std::size_t header_bytes,
                       RandomStream& random) {
  if (rule.action == Action::kMark) {
    bth::Fecn::set(packet.bytes().data(), 1);
  } else if (rule.action == Action::kTruncate) {
    packet.resize(std::min(packet.size(), header_bytes + rule.kept_bytes));
  } else if (rule.action == Action::kFlag) {
    cause_length_errors(rule, packet);
    cause_link_errors(rule, packet, header_bytes, random);
  } else if (rule.action == Action::kCorrupt && rule.undetected) {
    corrupt(rule, packet, header_bytes, random);
    insert_hcrc(packet.bytes());
  }
}

void damage_after_crc(const FaultRule& rule, Packet& packet, std::size_t header_bytes,
                      RandomStream& random) {
  if (rule.action == Action::kCorrupt && !rule.undetected) {
    seal(packet);
    corrupt(rule, packet, header_bytes, random);
  } else if (rule.action == Action::kFlag && lists(rule, RhfError::kIcrc)) {
    seal(packet);
    change_payload(packet, header_bytes, random);
  } else {
    return;
  }
  // Two changes to one byte can cancel, and a packet may have no payload to change.
  if (icrc_is_right(packet)) packet.sideband.crc = ~compute_icrc(packet.bytes());
}

}  // namespace

bool can_damage(const FaultRule& rule, ConstBytes packet, std::size_t header_bytes) {
  const std::size_t payload_bytes = packet.size() - header_bytes;
  if (rule.action == Action::kTruncate) return payload_bytes > rule.kept_bytes;
  if (rule.payload_offset) return *rule.payload_offset < payload_bytes;
  return !rule.header_offset || *rule.header_offset < header_bytes;
}

void damage(const FaultRule& rule, DamagePass pass, Packet& packet, std::size_t header_bytes,
            RandomStream& random) {
  if (pass == DamagePass::kBeforeCrc) {
    damage_before_crc(rule, packet, header_bytes, random);
  } else {
    damage_after_crc(rule, packet, header_bytes, random);
  }
}

void finish_injected(Packet& packet, bool raw) {
  if (!raw) return insert_hcrc(packet.bytes());
  const std::size_t icrc_bytes = std::min<std::size_t>(packet.size(), kIcrcBytes);
  std::array<std::uint8_t, kIcrcBytes> icrc{};
  std::ranges::copy(packet.bytes().last(icrc_bytes), icrc.begin());
  packet.sideband.crc = load<std::uint32_t>(icrc.data());
  packet.resize(packet.size() - icrc_bytes);
}

}  // namespace hfisim
