#include "hfisim/scenarios/wire_check/go_back_n.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "hfisim/scenarios/wire_check/objection.h"

namespace hfisim::wire_check {
namespace {

constexpr std::size_t kSmallestRing = 4;
/// What libpsm2 expects, at either width, once it has stepped back from PSN 0 (WK-3).
constexpr std::uint32_t kBelowZero = field::Ack::Bits::kMax;

/// A change to any one field changes the hash, since each step is one-to-one.
std::uint64_t hash_message(const PsmPacket& packet) {
  std::uint64_t hash = packet.get<bth::Opcode>();
  const auto mix = [&hash](std::uint64_t high, std::uint32_t low) {
    hash = std::rotl(hash * 0x9E3779B97F4A7C15, 29) ^ (high << 32 | low);
  };
  mix(packet.get<Le32<44>>(), packet.get<Le32<48>>());
  if (packet.opcode() == Opcode::kLongData) return hash;  // MQ-18: the rest may be junk
  mix(packet.get<Le32<36>>(), packet.get<Le32<40>>());
  const bool tiny = packet.opcode() == Opcode::kTiny;
  mix(packet.get<field::MsgSeq>() << 4 | (tiny ? packet.get<field::TinyLength>() : 0),
      packet.is_fragment() ? 0 : packet.get<Le32<52>>());
  return hash;
}

/// Up to four bytes of the message, from `skip` bytes into the payload. Padding reads as 0.
std::uint32_t first_bytes(const PsmPacket& packet, std::uint32_t skip) {
  if (!packet.is_fragment() && packet.opcode() != Opcode::kShort) return 0;
  const ConstBytes payload = packet.payload();
  auto available = static_cast<std::int64_t>(payload.size());
  if (packet.is_fragment()) {
    available = std::min(available, std::int64_t{packet.get<field::MessageLength>()} -
                                        packet.get<field::MessageOffset>());
  }
  available -= skip;
  if (available >= kDwordBytes) return load<std::uint32_t>(payload.data() + skip);
  std::uint32_t bytes = 0;
  while (available > 0) bytes = bytes << 8 | payload[skip + static_cast<std::size_t>(--available)];
  return bytes;
}

std::uint32_t offset_of(const PsmPacket& packet) {
  return packet.is_fragment() ? packet.get<field::MessageOffset>() : 0;
}

}  // namespace

std::uint32_t GoBackN::psn_at(Position position) const {
  return static_cast<std::uint32_t>(limits_.first_psn.value_or(0) + position) & limits_.psn_mask;
}

Position GoBackN::position_of(std::uint32_t psn) const {
  const Position ahead = (psn - psn_at(sent_)) & limits_.psn_mask;
  return sent_ + (ahead > limits_.psn_mask / 2 ? ahead - limits_.psn_mask - 1 : ahead);
}

void GoBackN::check_width(const char* verb, std::uint32_t psn) const {
  if (psn > limits_.psn_mask) {
    object("GBN-1", "{} PSN {}, which does not fit in {} bits", verb, psn,
           std::popcount(limits_.psn_mask));
  }
}

void GoBackN::make_room() {
  if (ring_.empty()) ring_ = rings_.take();
  if (sent_ - heard_ < std::ssize(ring_)) return;
  Ring larger(std::max(kSmallestRing, 2 * ring_.size()));
  for (Position position = heard_; position < sent_; ++position) {
    larger[static_cast<std::size_t>(position) & (larger.size() - 1)] = original(position);
  }
  ring_ = std::move(larger);
}

Position GoBackN::send_data(const PsmPacket& packet) {
  check_width("has", packet.get<bth::Psn>());
  if (!limits_.first_psn) limits_.first_psn = packet.get<bth::Psn>();
  const Position position = position_of(packet.get<bth::Psn>());
  const std::uint64_t message = hash_message(packet);

  const bool inside_block = position == cursor_ && open_block_ == message;
  if (position != cursor_) check_jump(position);
  if (limits_.credits != 0 && !inside_block && position - heard_ >= limits_.credits) {
    object("GBN-4", "has PSN {}, but its sender has {} credits and no acknowledgement of PSN {}",
           psn_at(position), limits_.credits, psn_at(heard_));
  }
  if (position == sent_) {
    check_first_sending(packet, message);
    make_room();
    original(sent_++) = {.message = message,
                         .offset = offset_of(packet),
                         .first_bytes = first_bytes(packet, 0),
                         .length = static_cast<std::uint16_t>(packet.length())};
  } else if (position >= heard_) {
    check_resend(packet, position, message);
  }

  cursor_ = position + 1;
  // GBN-8: a block of several packets ends with the only one that asks for an ACK.
  const bool more = packet.flow() == kDmaFlow && packet.is_fragment() && !packet.asks_for_ack();
  open_block_ = more ? std::optional(message) : std::nullopt;
  return position;
}

void GoBackN::check_jump(Position position) {
  const std::uint32_t psn = psn_at(position);
  if (sent_ == 0) object("GBN-1", "has PSN {}, but the flow starts at {}", psn, psn_at(0));
  if (position > sent_) object("GBN-3", "has PSN {}, but {} was never sent", psn, psn_at(sent_));
  // An ACK that follows a NAK releases packets that were waiting to go again (GBN-14).
  if (position > cursor_) {
    if (position <= heard_) return;
    object("GBN-19", "has PSN {}, but the resend has left out {}", psn,
           psn_at(std::max(cursor_, heard_)));
  }
  if (naks_ == 0) object("ERR-1", "resends PSN {}, but no NAK asked for that", psn);
  if (position < lowest_nak_ || position > heard_) {
    object("GBN-18", "starts a resend at PSN {}, but the NAK asked for {}", psn,
           psn_at(position < lowest_nak_ ? lowest_nak_ : highest_nak_));
  }
  // The sender has released all before this, so it ignores the NAKs for those from now on.
  naks_ = highest_nak_ < position ? 0 : naks_ - 1;
  lowest_nak_ = rewound_to_ = position;
}

void GoBackN::check_first_sending(const PsmPacket& packet, std::uint64_t message) {
  if (!packet.is_fragment()) return;
  const std::uint64_t offset = packet.get<field::MessageOffset>();
  // It may overlap the one before by up to three bytes (MQ-11).
  if (open_message_ == message && (offset > open_end_ || offset + kDwordBytes <= open_end_)) {
    object("MQ-10", "has PSN {} and starts at byte {}, but the fragment before it ended at {}",
           psn_at(sent_), offset, open_end_);
  }
  open_end_ = offset + packet.length();
  const bool more = open_end_ < packet.get<field::MessageLength>();
  open_message_ = more ? std::optional(message) : std::nullopt;
}

void GoBackN::check_resend(const PsmPacket& packet, Position position, std::uint64_t message) {
  const Original& first = original(position);
  const std::uint32_t psn = psn_at(position);
  if (message != first.message) {
    object("GBN-3", "resends PSN {} with another header than it first had", psn);
  }
  const std::uint32_t offset = offset_of(packet);
  const std::uint64_t end = std::uint64_t{offset} + packet.length();
  const std::uint32_t total = packet.get<field::MessageLength>();
  const std::uint32_t overlap = first.offset - offset;
  const bool backs_off_padding = overlap < kDwordBytes && end == total;  // GBN-22
  if (packet.length() != first.length || (overlap != 0 && !backs_off_padding)) {
    const std::uint64_t first_end = std::uint64_t{first.offset} + first.length;
    object(packet.is_fragment() && first_end > total ? "GBN-22" : "GBN-21",
           "resends PSN {} as {} bytes from offset {}, but it was {} bytes from offset {}", psn,
           packet.length(), offset, first.length, first.offset);
  }
  if (first_bytes(packet, overlap) != first.first_bytes) {
    object("GBN-21", "resends PSN {} with other data at offset {} than it first had", psn,
           first.offset);
  }
}

Position GoBackN::send_answer(const PsmPacket& packet) {
  const std::uint32_t expected = packet.get<field::Ack>();
  if (expected != kBelowZero || !may_step_below_zero_) {
    check_width("acknowledges all before", expected);
  }
  if (!limits_.first_psn) limits_.first_psn = expected;
  const Position position = position_of(expected);
  const bool nak = packet.opcode() == Opcode::kNak;
  const char* rule = nak ? "GBN-18" : packet.is_answer() ? "GBN-14" : "GBN-7";
  if (position < 0) {
    object(rule, "acknowledges all before PSN {}, but the flow starts at {}", psn_at(position),
           psn_at(0));
  }
  if (position > passed_) {
    object(rule, "acknowledges all before PSN {}, but {} {}", psn_at(position), psn_at(passed_),
           passed_ == sent_ ? "was never sent" : "never arrived");
  }
  if (!packet.is_answer()) return position;
  // libpsm2 can send a NAK that waited in its queue after a later ACK (CTL-2).
  if (nak && position >= answered_) check_nak(position);
  if (!nak) budget_.send_ack(position);
  answered_ = std::max(answered_, position);
  return position;
}

void GoBackN::check_nak(Position position) {
  if (position < heard_) return;  // a piggybacked acknowledgement has overtaken it
  const std::uint32_t refusals = position < sent_ ? original(position).grant_passes : 0;
  switch (budget_.send_nak(position, refusals)) {
    case NakBudget::Verdict::kAllowed:
      break;
    case NakBudget::Verdict::kNoCause:
      object("GBN-10", "asks for PSN {}, but no packet or probe can have shown it to be missing",
             psn_at(position));
    case NakBudget::Verdict::kOneTooMany:
      object("GBN-12",
             "asks for PSN {} again, but a gap draws one NAK and no probe called for more",
             psn_at(position));
  }
}

// Any PSN that fits will do: libpsm2 names some that it has not sent (WK-13).
Position GoBackN::send_probe(const PsmPacket& packet) const {
  check_width("has", packet.get<bth::Psn>());
  return position_of(packet.get<bth::Psn>());
}

Position GoBackN::pass_data(const PsmPacket& packet, bool held) {
  const Position position = position_of(packet.get<bth::Psn>());
  budget_.pass_data(position, held);
  if (packet.get<bth::Psn>() == limits_.psn_mask && packet.is_grant()) may_step_below_zero_ = true;
  if (position < heard_ || position >= sent_) return position;
  Original& first = original(position);
  first.passed = true;
  if (packet.is_grant() && first.grant_passes < std::numeric_limits<std::uint16_t>::max()) {
    ++first.grant_passes;
  }
  while (passed_ < sent_ && original(passed_).passed) ++passed_;
  return position;
}

Position GoBackN::pass_answer(const PsmPacket& packet) {
  const Position position = std::min(position_of(packet.get<field::Ack>()), passed_);
  if (packet.opcode() == Opcode::kNak && position >= rewound_to_) {
    lowest_nak_ = naks_ == 0 ? position : std::min(lowest_nak_, position);
    highest_nak_ = naks_ == 0 ? position : std::max(highest_nak_, position);
    ++naks_;
  }
  if (position > heard_) {
    heard_ = position;
    if (heard_ == sent_) rings_.give(std::exchange(ring_, {}));
  }
  return position;
}

Position GoBackN::pass_probe(const PsmPacket& packet) {
  const Position position = position_of(packet.get<bth::Psn>());
  budget_.pass_probe(position);
  return position;
}

}  // namespace hfisim::wire_check
