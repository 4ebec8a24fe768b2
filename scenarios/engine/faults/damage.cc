#include "hfisim/scenarios/engine/faults/damage.h"

#include <algorithm>
#include <array>

#include "hfisim/base/layout/header.h"

namespace hfisim {
namespace {

constexpr std::size_t kFecnByte = 12;
constexpr std::uint8_t kFecnBit = 0x80;

bool lists(const FaultRule& rule, RhfError error) {
  return std::ranges::find(rule.errors, error) != rule.errors.end();
}

}  // namespace

Extent extent_of(ConstBytes wire, const Framing& framing, const PacketDecoder& decoder) {
  const ConstBytes contents = framing.contents(wire);
  const auto start = static_cast<std::size_t>(contents.data() - wire.data());
  return {start, start + decoder.header_bytes(contents), start + contents.size()};
}

bool can_damage(const FaultRule& rule, Extent extent) {
  if (rule.action == Action::kTruncate) return extent.payload + rule.kept_bytes < extent.end;
  if (rule.payload_offset) return extent.payload + *rule.payload_offset < extent.end;
  return !rule.header_offset || extent.header + *rule.header_offset < extent.payload;
}

bool can_damage_alike(const FaultRule& a, const FaultRule& b) {
  return (a.action == Action::kTruncate) == (b.action == Action::kTruncate) &&
         a.kept_bytes == b.kept_bytes && a.payload_offset == b.payload_offset &&
         a.header_offset == b.header_offset;
}

void Damage::change_byte(std::size_t at, const FaultRule& rule, RandomStream& random) {
  if (at >= packet_.size()) return;  // another rule has cut it off
  auto flipped = static_cast<std::uint8_t>(1 + random.below(255));
  if (at == kFecnByte && flipped == kFecnBit) flipped = 1;  // FECN alone is no damage
  flipped = static_cast<std::uint8_t>(rule.flipped_bits.value_or(flipped));
  packet_.bytes()[at] ^= flipped;
  change_ = {at, flipped};
}

void Damage::change_one_of(std::size_t from, std::size_t to, const FaultRule& rule,
                           RandomStream& random) {
  to = std::min(to, packet_.size());
  if (from < to) change_byte(from + random.below(to - from), rule, random);
}

void Damage::corrupt(const FaultRule& rule, RandomStream& random) {
  if (rule.header_offset) {
    change_byte(extent_.header + *rule.header_offset, rule, random);
  } else if (rule.payload_offset) {
    change_byte(extent_.payload + *rule.payload_offset, rule, random);
  } else {
    change_one_of(extent_.payload < extent_.end ? extent_.payload : extent_.header, extent_.end,
                  rule, random);
  }
}

void Damage::cause_length_errors(const FaultRule& rule) {
  const bool wrong_length = lists(rule, RhfError::kLen);
  if (lists(rule, RhfError::kKdethLength)) {
    packet_.resize(kHeaderBytes - kDwordBytes);
    if (!wrong_length) {
      lrh::PktLen::set(packet_.bytes().data(), lrh::length_dwords(0) - 1);
      framing_.fill_checks(packet_.bytes());
    }
  } else if (wrong_length && packet_.size() >= kHeaderBytes + kDwordBytes) {
    packet_.resize(packet_.size() - kDwordBytes);
  } else if (wrong_length) {
    // With no payload to lose, a packet can only be too long.
    packet_.resize(packet_.size() + kDwordBytes);
    std::ranges::fill(packet_.bytes().last(kDwordBytes), 0);
  }
  // Adding a dword can make good what another rule took away, and the reverse.
  const std::size_t claimed_bytes = lrh::PktLen::get(packet_.bytes().data()) * kDwordBytes;
  if (wrong_length && packet_.size() + kIcrcBytes == claimed_bytes) {
    packet_.resize(packet_.size() + kDwordBytes);
    std::ranges::fill(packet_.bytes().last(kDwordBytes), 0);
  }
}

void Damage::cause_link_errors(const FaultRule& rule, RandomStream& random) {
  const bool ecc = lists(rule, RhfError::kEcc);
  const bool dc = lists(rule, RhfError::kDc);
  const bool uncorrectable = lists(rule, RhfError::kDcUncorrectable);
  packet_.sideband.ecc_error |= ecc;
  packet_.sideband.ended_bad |= dc;
  packet_.sideband.link_uncorrectable |= uncorrectable;
  // Really bad bytes, so that a host that ignores the flag is caught.
  if (ecc || dc || uncorrectable) change_one_of(extent_.payload, extent_.end, rule, random);
}

// An action that `needs_hfi`, as mark and flag do, may assume an HFI's header.
void Damage::before_crc(const FaultRule& rule, RandomStream& random) {
  if (rule.action == Action::kMark) {
    bth::Fecn::set(packet_.bytes().data(), 1);
  } else if (rule.action == Action::kTruncate) {
    packet_.resize(std::min(packet_.size(), extent_.payload + rule.kept_bytes));
    packet_.sideband.provenance.damaged = true;
  } else if (rule.action == Action::kFlag) {
    cause_length_errors(rule);
    cause_link_errors(rule, random);
    packet_.sideband.provenance.damaged = true;
  } else if (rule.action == Action::kCorrupt && rule.undetected) {
    corrupt(rule, random);
    framing_.fill_checks(packet_.bytes());
    packet_.sideband.provenance.tampered = true;
  }
}

void Damage::after_crc(const FaultRule& rule, RandomStream& random) {
  const bool corrupts = rule.action == Action::kCorrupt && !rule.undetected;
  if (!corrupts && !lists(rule, RhfError::kIcrc)) return;
  packet_.sideband.provenance.damaged = true;
  std::optional<std::uint32_t>& crc = packet_.sideband.crc;
  if (!crc) crc = framing_.link_crc(packet_.bytes());
  if (corrupts) {
    corrupt(rule, random);
  } else {
    change_one_of(extent_.payload, extent_.end, rule, random);
  }
  // Two changes to one byte can cancel, and a packet may have no payload to change.
  if (crc == framing_.link_crc(packet_.bytes())) crc = ~*crc;
}

PacketPtr raw_packet(ConstBytes bytes, PacketPool& pool) {
  std::array<std::uint8_t, sizeof(std::uint32_t)> crc{};
  const std::size_t crc_bytes = std::min(bytes.size(), crc.size());
  std::ranges::copy(bytes.last(crc_bytes), crc.begin());
  PacketPtr packet = pool.make(bytes.first(bytes.size() - crc_bytes));
  packet->sideband.crc = load<std::uint32_t>(crc.data());
  return packet;
}

}  // namespace hfisim
