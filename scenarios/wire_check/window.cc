#include "hfisim/scenarios/wire_check/window.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "hfisim/scenarios/wire_check/objection.h"

namespace hfisim::wire_check {

void Window::open(const PsmPacket& cts, const GoBackN& carrier, Position position,
                  const SenderLimits& limits) {
  state_ = {};
  state_.limits = limits;
  state_.carrier = &carrier;
  state_.grant_position = position;
  state_.rd = cts.get<field::RdIndex>();
  state_.genc = cts.get<field::RdGenc>();
  state_.first_sequence = cts.get<field::GrantStart>() & kSequenceMask;
  state_.used = state_.offered = generation_of(cts.get<field::GrantStart>());
  pieces_.clear();
  check_width("gives out", cts.get<field::GrantStart>());
  check_generation_exists(state_.offered);
  grant_.read(cts);
}

void Window::check_width(const char* verb, std::uint32_t psn) const {
  if (psn > state_.limits.psn_mask) {
    object("TID-2", "{} generation {}, which does not fit in {} bits", verb,
           psn / (kSequenceMask + 1), std::popcount(generation_of(state_.limits.psn_mask)));
  }
}

void Window::check_generation_exists(std::uint32_t generation) const {
  if (generation == generation_of(state_.limits.psn_mask)) {
    object("TID-2", "gives out generation {}, which marks an idle flow", generation);
  }
}

void Window::check_sender(const PsmPacket& packet) {
  if (!state_.sd) {
    if (!state_.carrier->is_excused() && state_.carrier->passed() <= state_.grant_position) {
      object("TID-9", "belongs to a window whose grant never arrived");
    }
    state_.sd = packet.sd();
  }
  if (state_.sd != packet.sd()) {
    object("TID-9", "names send descriptor {:#x}, but its window has {:#x}", packet.sd(),
           *state_.sd);
  }

  check_width("has", packet.get<bth::Psn>());
  const std::uint32_t generation = generation_of(packet.get<bth::Psn>());
  if (generation == state_.used) return;
  if (generation != state_.offered) {
    object("TID-29", "has generation {}, but its sender was already at {}", generation,
           state_.used);
  }
  if (!state_.asked_from) {
    object("TID-27", "has generation {}, but the NAK that offered it never arrived", generation);
  }
  const Position from = *std::exchange(state_.asked_from, std::nullopt);
  state_.restart_from = std::min(from, state_.restart_from.value_or(from));
  state_.used = generation;
}

void Window::check_order(Position position) {
  const std::uint32_t sequence = sequence_at(position);
  if (const std::optional<Position> from = std::exchange(state_.restart_from, std::nullopt)) {
    if (position < *from || position > state_.heard) {
      object("TID-27", "restarts at sequence {}, but the NAK asked for {}", sequence,
             sequence_at(*from));
    }
    state_.starts_block = true;
  } else if (position < state_.cursor && state_.asked_from) {
    object("TID-29", "resends sequence {} in generation {}, but the NAK gave it generation {}",
           sequence, state_.used, state_.offered);
  } else if (position < state_.cursor) {
    object("ERR-1", "resends sequence {}, but no NAK asked for that", sequence);
  } else if (position > std::max(state_.cursor, state_.heard)) {
    object("TID-9", "has sequence {}, but {} was due", sequence, sequence_at(state_.cursor));
  }
  const std::uint32_t credits = state_.limits.credits;
  if (credits != 0 && state_.starts_block && position - state_.heard >= credits) {
    object("GBN-4",
           "has sequence {}, but its sender has {} credits and no acknowledgement of sequence {}",
           sequence, credits, sequence_at(state_.heard));
  }
}

void Window::check_cut(const PsmPacket& packet, Position position) {
  const ConstBytes payload = packet.payload();
  const Piece piece{.offset = packet.get<field::ExpOffset>(),
                    .length = packet.length(),
                    .first_bytes = payload.empty() ? 0 : load<std::uint32_t>(payload.data()),
                    .passed = false};
  const std::uint32_t sequence = sequence_at(position);
  if (position == std::ssize(pieces_)) {
    if (piece.offset != bytes_sent()) {
      object("TID-12", "has sequence {} and starts at byte {} of its window, but {} was due",
             sequence, piece.offset, bytes_sent());
    }
    grant_.check_place(packet);
    pieces_.push_back(piece);
    return;
  }
  const Piece& first = pieces_.at(static_cast<std::size_t>(position));
  if (piece.offset != first.offset || piece.length != first.length) {
    object("TID-28",
           "resends sequence {} as {} bytes from offset {}, but it was {} bytes from offset {}",
           sequence, piece.length, piece.offset, first.length, first.offset);
  }
  grant_.check_place(packet);
  if (piece.first_bytes != first.first_bytes) {
    object("TID-28", "resends sequence {} with other data at offset {} than it first had", sequence,
           first.offset);
  }
}

Position Window::send_data(const PsmPacket& packet) {
  const Position position = position_of(packet.get<bth::Psn>());
  check_sender(packet);
  check_order(position);
  check_cut(packet, position);
  const bool last = packet.get<field::ExpOffset>() + packet.length() == grant_.tid_bytes();
  if (last && packet.get<kdeth::Sh>() != 0) {
    object("TID-14", "ends its window at sequence {}, but has its header suppressed",
           sequence_at(position));
  }
  state_.cursor = position + 1;
  state_.starts_block = packet.asks_for_ack();
  return position;
}

Position Window::send_probe(const PsmPacket& packet) {
  check_sender(packet);
  return position_of(packet.get<bth::Psn>());
}

Position Window::send_answer(const PsmPacket& packet) {
  check_width("answers", packet.get<field::Ack>());
  const Position position = position_of(packet.get<field::Ack>());
  const bool nak = packet.opcode() == Opcode::kNak;
  if (position > state_.passed) {
    object(nak ? "TID-21" : "TID-19",
           "acknowledges all before sequence {} of tidflow {}, but {} {}", sequence_at(position),
           state_.rd, sequence_at(state_.passed),
           state_.passed == std::ssize(pieces_) ? "was never sent" : "never arrived");
  }
  if (nak) check_nak(packet);
  return position;
}

void Window::check_nak(const PsmPacket& packet) {
  const std::uint32_t old = packet.get<field::Ack>();
  const std::uint32_t restart = packet.get<field::Restart>();
  check_width("gives out", restart);
  const std::uint32_t generation = generation_of(restart);
  if (position_of(restart) != position_of(old)) {
    object("TID-22", "stops tidflow {} at sequence {}, but restarts it at {}", state_.rd,
           old & kSequenceMask, restart & kSequenceMask);
  }
  if (generation == generation_of(old)) {
    object("TID-22", "restarts tidflow {} in the same generation, {}", state_.rd, generation);
  }
  check_generation_exists(generation);
  if (generation != state_.offered && state_.offered == state_.used) {
    state_.offered = generation;
  } else if (generation != state_.offered) {
    object("TID-22", "restarts tidflow {} again, in generation {}, before {} was ever used",
           state_.rd, generation, state_.offered);
  } else if (state_.probes == 0) {
    object("TID-22", "asks for sequence {} of tidflow {} again, but no probe called for that",
           restart & kSequenceMask, state_.rd);
  } else {
    --state_.probes;
  }
}

void Window::send_completion(const PsmPacket& packet) const {
  check_width("completes", packet.get<field::WindowEnd>());
  if (bytes_sent() < grant_.tid_bytes()) {
    object("TID-20", "completes tidflow {}, but only {} of its {} bytes were sent", state_.rd,
           bytes_sent(), grant_.tid_bytes());
  }
  if (state_.passed < std::ssize(pieces_)) {
    object("TID-20", "completes tidflow {}, but sequence {} never arrived", state_.rd,
           sequence_at(state_.passed));
  }
}

// Any generation counts: the packet may arrive before the restart that was seen first.
Position Window::pass_data(const PsmPacket& packet) {
  const Position position = position_of(packet.get<bth::Psn>());
  if (position >= std::ssize(pieces_)) return position;
  pieces_[static_cast<std::size_t>(position)].passed = true;
  while (state_.passed < std::ssize(pieces_) &&
         pieces_[static_cast<std::size_t>(state_.passed)].passed) {
    ++state_.passed;
  }
  return position;
}

Position Window::pass_answer(const PsmPacket& packet) {
  const Position position = std::min(position_of(packet.get<field::Ack>()), state_.passed);
  state_.heard = std::max(state_.heard, position);
  if (packet.opcode() == Opcode::kNak && state_.offered != state_.used &&
      generation_of(packet.get<field::Restart>()) == state_.offered) {
    state_.asked_from = std::min(position, state_.asked_from.value_or(position));
  }
  return position;
}

Position Window::pass_probe(const PsmPacket& packet) {
  ++state_.probes;
  return position_of(packet.get<bth::Psn>());
}

}  // namespace hfisim::wire_check
