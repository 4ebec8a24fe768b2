#include "hfisim/model/logic/send/send_checks.h"

#include <array>

#include "hfisim/base/layout/crc.h"
#include "hfisim/base/layout/send.h"
#include "hfisim/base/layout/send_registers.h"

namespace hfisim {
namespace {

// By Refusal.
constexpr std::array<EventKind, 8> kRefusals{{
    {"send_refused_bypass", "refuses to send a bypass packet"},
    {"send_refused_length",
     "refuses to send a packet whose PBC, PktLen and size disagree, or that exceeds the MTU"},
    {"send_refused_vl", "refuses to send a packet on the wrong VL"},
    {"send_refused_grh", "refuses to send a packet whose LRH is not followed by a BTH"},
    {"send_refused_opcode", "refuses to send a packet whose opcode is not a user's"},
    {"send_refused_slid", "refuses to send a packet with another NIC's SLID"},
    {"send_refused_pkey", "refuses to send a packet with the wrong PKey"},
    {"send_refused_job_key", "refuses to send a packet with the wrong job key"},
}};

bool length_is_right(const RawPacket& raw, std::uint32_t mtu_bytes) {
  const std::size_t size = raw.packet->size();
  if (size < kHeaderBytes || size > kHeaderBytes + mtu_bytes) return false;
  return lrh::PktLen::get(raw.packet->bytes().data()) * kDwordBytes == size + kIcrcBytes &&
         pbc::LengthDws::get(raw.pbc) * kDwordBytes == size + pbc::kBytes;
}

}  // namespace

Refusal check_send(const RawPacket& raw, std::uint64_t rules) {
  namespace rule = reg::send_check;
  if (pbc::PacketBypass::get(raw.pbc) != 0) return Refusal::kBypass;
  if (!length_is_right(raw, rule::MtuBytes::get(rules))) return Refusal::kLength;
  if (pbc::Vl::get(raw.pbc) != kDataVl) return Refusal::kVl;
  const std::uint8_t* header = raw.packet->bytes().data();
  if (lrh::Lnh::get(header) != lrh::kLnhBth) return Refusal::kGrh;
  if (bth::Opcode::get(header) < bth::kFirstUserOpcode) return Refusal::kOpcode;
  if (lrh::Slid::get(header) != rule::Slid::get(rules)) return Refusal::kSlid;
  if (bth::PKey::get(header) != rule::PKey::get(rules)) return Refusal::kPKey;
  if (kdeth::JobKey::get(header) != rule::JobKey::get(rules)) return Refusal::kJobKey;
  return Refusal::kNone;
}

const EventKind& refusal_event(Refusal refusal) {
  return kRefusals.at(static_cast<std::size_t>(refusal));
}

void apply_pbc(std::uint64_t control, Packet& packet) {
  // InsertHcrc = 1 means after a GRH, and no packet that gets here has one.
  if (pbc::InsertHcrc::get(control) == 0) insert_hcrc(packet.bytes());
  if (pbc::Fecn::get(control) != 0) bth::Fecn::set(packet.bytes().data(), 1);
  packet.sideband.sc4 = pbc::DcInfo::get(control) != 0;
  packet.sideband.ended_bad = pbc::TestEbp::get(control) != 0;
  if (pbc::TestBadIcrc::get(control) != 0) packet.sideband.crc = ~compute_icrc(packet.bytes());
}

}  // namespace hfisim
