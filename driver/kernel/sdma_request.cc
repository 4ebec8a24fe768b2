#include "hfisim/driver/kernel/sdma_request.h"

#include <algorithm>
#include <array>

#include "hfisim/base/layout/tid.h"
#include "hfisim/model/logic/send/send_checks.h"

namespace hfisim {
namespace {

constexpr std::uint32_t kFragmentUnitBytes = 64;
constexpr std::uint32_t kShortPsnMask = 0xFF'FFFF;

// By SdmaRefusal.
constexpr std::array<EventKind, 14> kRefusals{{
    {"sdma_malformed", "refuses an SDMA request: its vectors do not match its control word"},
    {"sdma_no_packets", "refuses an SDMA request of no packets"},
    {"sdma_fragment_size", "refuses an SDMA request: fragsize is 0 or not a multiple of 64"},
    {"sdma_slot", "refuses an SDMA request: its completion slot is out of range or in use"},
    {"sdma_opcode", "refuses an SDMA request: its opcode is not a user's"},
    {"sdma_vl", "refuses an SDMA request on the wrong VL"},
    {"sdma_pkey", "refuses an SDMA request with the wrong PKey"},
    {"sdma_grh", "refuses an SDMA request with a GRH"},
    {"sdma_first_payload", "refuses an SDMA request: its first payload exceeds fragsize"},
    {"sdma_above_mtu", "refuses an SDMA request: a payload would exceed the MTU"},
    {"sdma_first_tid", "refuses an SDMA request: its header does not name its first TID"},
    {"sdma_first_tid_overrun", "refuses an SDMA request: its first packet overruns its TID"},
    {"sdma_out_of_tids", "refuses an SDMA request: it has too few tidinfo words"},
    {"sdma_out_of_data", "refuses an SDMA request: it has more packets than its payload fills"},
}};

}  // namespace

const EventKind& refusal_event(SdmaRefusal refusal) {
  return kRefusals.at(static_cast<std::size_t>(refusal));
}

SdmaRefusal SdmaRequest::parse(std::span<const ConstBytes> vectors, const HfiContextInfo& info) {
  psn_mask_ = info.has_extended_psn ? bth::Psn::Bits::kMax : kShortPsnMask;
  SdmaRefusal refusal = read_vectors(vectors);
  if (refusal == SdmaRefusal::kNone) refusal = check_template(info);
  if (refusal == SdmaRefusal::kNone) refusal = check_later_packets(info.mtu_bytes);
  return refusal;
}

SdmaRefusal SdmaRequest::read_vectors(std::span<const ConstBytes> vectors) {
  if (vectors.empty() || vectors[0].size() < sdma::kRequestBytes) return SdmaRefusal::kMalformed;
  const std::uint8_t* first = vectors[0].data();
  if (sdma::Vectors::get(first) != vectors.size() || sdma::Kind::get(first) > sdma::kEager) {
    return SdmaRefusal::kMalformed;
  }
  is_expected_ = sdma::Kind::get(first) == sdma::kExpected;
  packets_ = sdma::Packets::get(first);
  fragment_bytes_ = sdma::FragmentBytes::get(first);
  slot_ = sdma::CompletionIndex::get(first);
  pbc_ = load<std::uint64_t>(first + sdma::kPbcOffset);
  template_ = Header::of(vectors[0].subspan(sdma::kHeaderOffset));
  cursor_ = {.tid_offset_bytes = is_expected_ ? template_.tid_offset_bytes() : 0};

  std::span<const ConstBytes> payload = vectors.subspan(1);
  tidinfo_.clear();
  if (is_expected_) {
    if (payload.empty()) return SdmaRefusal::kMalformed;
    const ConstBytes words = payload.back();
    if (words.empty() || words.size() % kDwordBytes != 0 ||
        words.size() / kDwordBytes > sdma::kMaxTids) {
      return SdmaRefusal::kMalformed;
    }
    for (std::size_t at = 0; at < words.size(); at += kDwordBytes) {
      tidinfo_.push_back(load<std::uint32_t>(&words[at]));
    }
    payload = payload.first(payload.size() - 1);
  }
  if (payload.size() > sdma::kMaxPayloadVectors) return SdmaRefusal::kMalformed;
  payload_vectors_ = payload.size();
  data_bytes_ = 0;
  for (const ConstBytes vector : payload) data_bytes_ += vector.size();
  return SdmaRefusal::kNone;
}

SdmaRefusal SdmaRequest::check_template(const HfiContextInfo& info) const {
  if (packets_ == 0) return SdmaRefusal::kNoPackets;
  if (fragment_bytes_ == 0 || fragment_bytes_ % kFragmentUnitBytes != 0) {
    return SdmaRefusal::kFragmentSize;
  }
  if (template_.get<bth::Opcode>() < bth::kFirstUserOpcode) return SdmaRefusal::kOpcode;
  if (pbc::Vl::get(pbc_) != kDataVl) return SdmaRefusal::kVl;
  if (template_.get<bth::PKey>() != info.pkey) return SdmaRefusal::kPKey;
  if (template_.get<lrh::Lnh>() == lrh::kLnhGrh) return SdmaRefusal::kGrh;
  if (template_.payload_bytes() > fragment_bytes_) return SdmaRefusal::kFirstPayloadSize;
  if (template_.payload_bytes() > info.mtu_bytes) return SdmaRefusal::kAboveMtu;
  if (!is_expected_) return SdmaRefusal::kNone;

  const std::uint32_t word = tidinfo_.front();
  if (template_.get<kdeth::Tid>() != tidinfo::Tid::get(word) ||
      template_.get<kdeth::TidCtrl>() != tidinfo::TidCtrl::get(word)) {
    return SdmaRefusal::kFirstTid;
  }
  if (template_.tid_offset_bytes() + template_.payload_bytes() > tidinfo::length_bytes(word)) {
    return SdmaRefusal::kFirstTidOverrun;
  }
  return SdmaRefusal::kNone;
}

SdmaRefusal SdmaRequest::check_later_packets(std::uint32_t mtu_bytes) const {
  Cursor at = cursor_;
  step(at, measure(at));
  while (at.packet < packets_) {
    if (at.sent_bytes == data_bytes_) return SdmaRefusal::kOutOfData;
    const std::uint32_t bytes = measure(at);
    if (bytes == 0) return SdmaRefusal::kOutOfTids;
    if (bytes > mtu_bytes) return SdmaRefusal::kAboveMtu;
    step(at, bytes);
  }
  return SdmaRefusal::kNone;
}

std::uint32_t SdmaRequest::measure(Cursor& at) const {
  std::uint32_t limit = at.packet == 0 ? template_.payload_bytes() : fragment_bytes_;
  if (is_expected_ && at.packet != 0) {
    while (at.tid_offset_bytes == tidinfo::length_bytes(tidinfo_[at.tid])) {
      if (at.tid + 1 == tidinfo_.size()) return 0;
      ++at.tid;
      at.tid_offset_bytes = 0;
    }
    limit = std::min(limit, tidinfo::length_bytes(tidinfo_[at.tid]) - at.tid_offset_bytes);
  }
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(limit, data_bytes_ - at.sent_bytes));
}

void SdmaRequest::step(Cursor& at, std::uint32_t data_bytes) {
  ++at.packet;
  at.sent_bytes += data_bytes;
  at.tid_offset_bytes += data_bytes;
}

SdmaPacket SdmaRequest::next_packet() {
  SdmaPacket packet{.pbc = pbc_, .header = template_, .data_bytes = measure(cursor_)};
  if (cursor_.packet != 0) rewrite(packet);
  step(cursor_, packet.data_bytes);
  return packet;
}

void SdmaRequest::rewrite(SdmaPacket& packet) const {
  const bool is_last = cursor_.packet + 1 == packets_;
  Header& header = packet.header;
  packet.pbc = pbc::LengthDws::with(pbc_, pbc::length_dwords(packet.data_bytes));
  header.set_payload_bytes(packet.data_bytes)
      .set<bth::AckRequest>(is_last)
      .set<kdeth::PayloadOffset>(template_.get<kdeth::PayloadOffset>() + cursor_.sent_bytes);
  if (!is_expected_) {
    header.set<bth::Psn>((template_.get<bth::Psn>() + cursor_.packet) & psn_mask_);
    return;
  }
  if (is_last || packet.data_bytes <= kdeth::kErratumPayloadBytes) header.set<kdeth::Sh>(0);
  const std::uint32_t word = tidinfo_[cursor_.tid];
  header.set<bth::Sequence>(template_.get<bth::Sequence>() + cursor_.packet)
      .set<kdeth::Tid>(tidinfo::Tid::get(word))
      .set<kdeth::TidCtrl>(tidinfo::TidCtrl::get(word))
      .set_tid_offset(cursor_.tid_offset_bytes,
                      tidinfo::length_bytes(word) >= kdeth::kLargeOffsetBytes);
}

}  // namespace hfisim
