#include "hfisim/rtl_bridge/check/packet_maker.h"

#include "hfisim/base/layout/rhf.h"
#include "hfisim/base/layout/tidflow.h"
#include "hfisim/rtl_bridge/lockstep/differences.h"

namespace hfisim::check {
namespace {

constexpr std::uint32_t kLongestPayloadBytes = lrh::payload_bytes(lrh::PktLen::Bits::kMax);

/// Flips one bit of a field, to try each bit of a comparison.
template <class F>
void flip_bit(Header& header, Dice& dice) {
  header.set<F>(header.get<F>() ^ 1U << dice.below(std::bit_width(F::Bits::kMax)));
}

}  // namespace

Arrival PacketMaker::next(const Episode& episode) {
  Arrival arrival;
  Header& header = arrival.header;
  for (std::uint32_t offset = 0; offset < kHeaderBytes; offset += sizeof(std::uint64_t)) {
    const std::uint64_t bits = dice_.next();
    std::memcpy(&header.bytes[offset], &bits, sizeof bits);
  }
  arrival.link.sc4 = dice_.one_in(2);
  if (dice_.chance(episode.damage / 8)) {  // wholly random
    arrival.link.received_bytes = dice_.under(1U << dice_.under(20));
    damage(arrival);
    return arrival;
  }

  if (dice_.one_in(3)) context_ = dice_.among(episode.contexts);
  if (dice_.one_in(3)) flow_ = dice_.among(episode.flows);
  const ContextView context(state_, context_);
  header.set<bth::QpPrefix>(bth::kKdethQpPrefix)
      .set<bth::Opcode>(header.get<bth::Opcode>() | bth::kFirstUserOpcode)
      .set<kdeth::KVer>(kdeth::kVersion)
      .set<bth::Context>(context_)
      .set<bth::Flow>(flow_)
      .set<bth::Fecn>(dice_.one_in(8))
      .set<kdeth::JobKey>(reg::JobKey::get(context.kernel(reg::kRcvKeyCtrl)));
  if (dice_.chance(episode.eager_share)) {
    make_eager(header, context);
  } else {
    make_expected(header, context, episode);
  }
  arrival.link.received_bytes = kHeaderBytes + header.payload_bytes();
  // The erratum needs a small payload with no other error, which chance alone seldom gives.
  if (header.payload_bytes() <= 2 * kdeth::kErratumPayloadBytes) {
    arrival.link.ecc_error = dice_.one_in(8);
  }
  while (dice_.chance(episode.damage)) damage(arrival);
  return arrival;
}

std::uint32_t PacketMaker::any_length() {
  constexpr std::uint32_t kErratum = kdeth::kErratumPayloadBytes;
  return dice_.pick({0, dice_.pick({4, kErratum - 4, kErratum, kErratum + 4}), 4 * dice_.under(80),
                     4 * dice_.under(1024), 4 * dice_.under(1024), kPageBytes,
                     dice_.pick({2 * kPageBytes, kMaxMtuBytes, kLongestPayloadBytes}),
                     4 * dice_.under(kLongestPayloadBytes / 4)});
}

void PacketMaker::make_eager(Header& header, const ContextView& context) {
  const std::uint32_t buffer = context.eager_buffer_bytes();
  const std::uint32_t room =
      buffer - context.user(reg::kRcvEgrOffsetTail) * rhf::kEgrOffsetUnitBytes;
  std::uint32_t length = any_length();
  if (length > buffer && !dice_.one_in(8)) length = buffer;
  if (dice_.one_in(3)) length = dice_.pick({room, room, room - 4, room + 4, room - 64, buffer + 4});
  header.set<kdeth::TidCtrl>(tidinfo::kEager)
      .set_payload_bytes(std::min(length, kLongestPayloadBytes));
}

void PacketMaker::make_expected(Header& header, const ContextView& context,
                                const Episode& episode) {
  const std::uint32_t control = dice_.pick({tidinfo::kEven, tidinfo::kOdd, tidinfo::kBoth});
  header.set<kdeth::TidCtrl>(control);
  if (!dice_.chance(episode.damage / 4)) header.set<kdeth::Tid>(dice_.among(episode.tids));
  const std::uint32_t entry = first_tid_entry(header);
  const std::uint32_t first = context.tid_bytes(entry);
  const std::uint32_t total =
      first + (control == tidinfo::kBoth ? context.tid_bytes(entry + 1) : 0);

  std::uint32_t length = any_length();
  if (!dice_.chance(episode.damage)) length = std::min(length, total);
  const std::uint32_t last = total - std::min(length, total);
  std::uint32_t offset =
      dice_.pick({0, last, dice_.under(last + 1), dice_.under(last + 1), first - length,
                  first - length + 4, first - dice_.under(length + 1), first - 4, first});
  offset = dice_.chance(episode.damage) ? last + dice_.pick({4, 64, dice_.under(1U << 21)})
                                        : std::min(offset, last);
  const bool om = offset >= kdeth::kLargeOffsetBytes || dice_.one_in(4);
  header.set_payload_bytes(length).set_tid_offset(offset, om);
  choose_psn(header, context, episode);
}

void PacketMaker::choose_psn(Header& header, const ContextView& context, const Episode& episode) {
  const std::uint64_t entry = context.flow(flow_);
  const auto ahead = std::ranges::count(in_flight_, FlowId{context_, flow_}, flow_of);
  header.set<bth::Generation>(tidflow::GenVal::get(entry))
      .set<bth::Sequence>(tidflow::SeqNum::get(entry) + ahead);
  if (!dice_.chance(episode.disorder)) return;
  switch (dice_.below(3)) {
    case 0:
      return flip_bit<bth::Generation>(header, dice_);
    case 1:
      return flip_bit<bth::Sequence>(header, dice_);
    default:
      header.set<bth::Psn>(header.get<bth::Psn>() + dice_.pick<int>({-1, 1}));
  }
}

void PacketMaker::damage(Arrival& arrival) {
  Header& header = arrival.header;
  LinkStatus& link = arrival.link;
  const std::uint32_t bytes = link.received_bytes;
  switch (dice_.below(16)) {
    case 0:
      link.hcrc_error = true;
      return;
    case 1:
      link.icrc_error = true;
      return;
    case 2:
      link.dc_error = true;
      return;
    case 3:
      link.dc_uncorrectable = true;
      return;
    case 4:
    case 5:
    case 6:
      link.ecc_error = true;
      return;
    case 7:
      return flip_bit<bth::QpPrefix>(header, dice_);
    case 8:
      header.set<bth::Opcode>(dice_.pick({0xBF, 0x7F, dice_.under(0xC0)}));
      return;
    case 9:
      return flip_bit<kdeth::KVer>(header, dice_);
    case 10:
      return flip_bit<kdeth::JobKey>(header, dice_);
    case 11:
      header.set<bth::Context>(dice_.pick({reg::kContexts, context_ ^ 1U << dice_.below(8)}));
      return;
    case 12:
      return flip_bit<lrh::PktLen>(header, dice_);
    case 13:  // too short, and perhaps honestly so
      link.received_bytes = dice_.pick({0, 24, 27, 28, 52, 55, dice_.under(kHeaderBytes)});
      if (dice_.one_in(2)) header.set<lrh::PktLen>((link.received_bytes + kIcrcBytes) / 4);
      return;
    default:
      link.received_bytes = dice_.pick({bytes - 4, bytes - 1, bytes + 1, bytes + 4,
                                        dice_.under(bytes | 1), bytes ^ 1U << dice_.below(32)});
  }
}

}  // namespace hfisim::check
