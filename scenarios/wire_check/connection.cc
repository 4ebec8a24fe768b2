#include "hfisim/scenarios/wire_check/connection.h"

#include <algorithm>

#include "hfisim/scenarios/wire_check/objection.h"

namespace hfisim::wire_check {
namespace {

using Kind = Move::Kind;

// The streams of one direction: its two flows, its tidflows, and its connection packets.
constexpr std::uint32_t kFirstTidflowStream = kGoBackNFlows;
constexpr std::uint32_t kHandshakeStream = kFirstTidflowStream + kTidflows;

/// `sender` is the end that sends the stream's data.
Move on_stream(Kind kind, Side sender, std::uint32_t stream, Position position) {
  return {
      .kind = kind, .stream = static_cast<std::uint8_t>(2 * stream + sender), .position = position};
}

Move on_tidflow(Kind kind, Side sender, std::uint32_t rd, Position position) {
  return on_stream(kind, sender, kFirstTidflowStream + rd, position);
}

Move handshake(Side from, const PsmPacket& packet) {
  return on_stream(Kind::kHandshake, from, kHandshakeStream, packet.get<bth::Opcode>());
}

Kind answer_kind(const PsmPacket& packet) {
  return packet.opcode() == Opcode::kNak ? Kind::kNak : Kind::kAck;
}

bool is_about_tidflow(const PsmPacket& packet) {
  return packet.is_answer() && packet.flow() >= kTidControlFlow;
}

Moves only(const Move& move) { return {move, {}, {}}; }

}  // namespace

Moves Connection::send(Side from, const PsmPacket& packet) {
  if (packet.is_connection()) {
    send_handshake(from, packet);
    return only(handshake(from, packet));
  }
  const Side to = 1 - from;
  if (!is_current(to, packet)) {
    if (!first_) return {};
    object("CON-2", "has connidx {}, which its receiver never announced",
           packet.get<field::ConnIdx>());
  }
  if (!judged_) {
    ends_[to].renewed = false;
    return {};
  }

  if (packet.is_sequenced()) return send_sequenced(from, packet);
  if (packet.is_answer()) return only(send_answer(from, packet));
  if (packet.opcode() == Opcode::kErrChk) {
    const GoBackN* flow = from_[from].flow(packet.flow());
    if (flow == nullptr) return {};
    return only(on_stream(Kind::kProbe, from, packet.flow(), flow->send_probe(packet)));
  }
  if (packet.opcode() == Opcode::kBecn) return {};
  Window* window = from_[from].granted_window(packet);
  if (window == nullptr) return {};
  if (packet.opcode() == Opcode::kErrChkGen) {
    return only(on_tidflow(Kind::kProbe, from, window->rd(), window->send_probe(packet)));
  }
  return only(on_tidflow(Kind::kData, from, window->rd(), window->send_data(packet)));
}

Moves Connection::send_sequenced(Side from, const PsmPacket& packet) {
  const Side to = 1 - from;
  const bool completion = packet.opcode() == Opcode::kExpTidCompletion;
  Moves moves;
  moves.piggybacked = send_answer(from, packet);
  GoBackN* flow = from_[from].flow(packet.flow());
  if (flow == nullptr) {
    // There is no telling whether it is new.
    if (completion || packet.is_grant()) from_[to].excuse_windows();
    return moves;
  }
  const Position unsent = flow->sent();
  const Position position = flow->send_data(packet);
  moves.own = on_stream(Kind::kData, from, packet.flow(), position);
  moves.own.redundant = position < std::max(flow->answered(), flow->heard());
  if (position != unsent) return moves;
  if (packet.is_grant()) from_[to].grant(packet, *flow, position);
  if (!completion) return moves;
  if (const std::optional<std::uint32_t> rd = from_[to].complete(packet)) {
    moves.completion = on_tidflow(Kind::kAck, to, *rd, kWholeWindow);
  }
  return moves;
}

Move Connection::send_answer(Side from, const PsmPacket& packet) {
  const Side sender = 1 - from;
  Move move;
  Position heard = 0;
  if (is_about_tidflow(packet)) {
    // An answer can wait in a queue until its window is over (CTL-2).
    Window* window = from_[sender].window_by_sd(packet);
    if (window == nullptr) return {};
    move = on_tidflow(answer_kind(packet), sender, window->rd(), window->send_answer(packet));
    heard = window->heard();
  } else if (GoBackN* flow = from_[sender].flow(packet.flow())) {
    move = on_stream(answer_kind(packet), sender, packet.flow(), flow->send_answer(packet));
    heard = flow->heard();
  }
  move.redundant = move.kind == Kind::kAck && move.position <= heard;
  return move;
}

void Connection::send_handshake(Side from, const PsmPacket& packet) {
  const std::uint8_t* payload = packet.payload().data();
  End& end = ends_[from];
  if (packet.opcode() == Opcode::kDisconnectRequest) {
    end.key.reset();
    closing_ = !ends_[1 - from].key;
  } else if (packet.opcode() == Opcode::kConnectRequest) {
    announce(from, packet);
    end.key = connect::Key::get(payload);
  } else if (packet.opcode() == Opcode::kConnectReply && connect::Result::get(payload) == 0) {
    announce(from, packet);
  }
}

void Connection::announce(Side from, const PsmPacket& packet) {
  const std::uint8_t* payload = packet.payload().data();
  End& end = ends_[from];
  const std::uint32_t connidx = connect::ConnIdx::get(payload);
  end.epid = connect::Epid::get(payload);
  if (end.connidx == connidx) {
    // The end may have started afresh under its old connidx.
    const bool new_key = packet.opcode() == Opcode::kConnectRequest && end.key &&
                         end.key != connect::Key::get(payload);
    if (judged_ && (closing_ || new_key)) excuse();
    return;
  }
  if (judged_ && end.connidx) excuse();
  end.connidx = connidx;
  if (judged_ || misled_) return;
  end.renewed = true;
  if (!ends_[1 - from].renewed) return;
  for (Direction& direction : from_) direction.reset();
  losses_.clear();
  judged_ = true;
  closing_ = false;
}

void Connection::excuse() {
  judged_ = first_ = false;
  for (End& end : ends_) end.renewed = false;
}

void Connection::mislead() {
  excuse();
  misled_ = true;
}

Moves Connection::pass(Side from, const PsmPacket& packet, bool held) {
  if (packet.is_connection()) return only(handshake(from, packet));
  if (!judged_ || !is_current(1 - from, packet)) return {};
  if (packet.is_answer()) return only(pass_answer(from, packet));

  Moves moves;
  if (packet.opcode() == Opcode::kExpTid || packet.opcode() == Opcode::kErrChkGen) {
    Window* window = from_[from].window_by_rd(packet);
    if (window == nullptr) return moves;
    if (packet.opcode() == Opcode::kErrChkGen) {
      return only(on_tidflow(Kind::kProbe, from, window->rd(), window->pass_probe(packet)));
    }
    moves.own = on_tidflow(Kind::kData, from, window->rd(), window->pass_data(packet));
    moves.own.in_order = window->is_in_order(packet, moves.own.position);
    return moves;
  }
  if (packet.is_sequenced()) moves.piggybacked = pass_answer(from, packet);
  GoBackN* flow = from_[from].flow(packet.flow());
  if (flow == nullptr) return moves;
  if (packet.is_sequenced()) {
    moves.own = on_stream(Kind::kData, from, packet.flow(), flow->pass_data(packet, held));
    moves.own.in_order = moves.own.position < flow->passed();
  } else if (packet.opcode() == Opcode::kErrChk) {
    moves.own = on_stream(Kind::kProbe, from, packet.flow(), flow->pass_probe(packet));
  }
  return moves;
}

Move Connection::pass_answer(Side from, const PsmPacket& packet) {
  const Side sender = 1 - from;
  if (is_about_tidflow(packet)) {
    Window* window = from_[sender].window_by_sd(packet);
    if (window == nullptr) return {};
    return on_tidflow(answer_kind(packet), sender, window->rd(), window->pass_answer(packet));
  }
  GoBackN* flow = from_[sender].flow(packet.flow());
  if (flow == nullptr) return {};
  return on_stream(answer_kind(packet), sender, packet.flow(), flow->pass_answer(packet));
}

void Connection::pass_damaged(Side from, const PsmPacket& packet) {
  if (packet.opcode() != Opcode::kExpTid) return;
  Window* window = from_[from].window_by_rd(packet);
  if (window == nullptr) return;
  if (window->sd() != packet.sd()) {
    from_[from].excuse_windows();  // libpsm2 sends its NAK to whichever window that names (WK-27)
  } else if (packet.get<kdeth::Sh>() != 0 && packet.length() <= kdeth::kErratumPayloadBytes) {
    window->pass_data(packet);  // the NIC can miss an ECC error on this (TID-16)
  }
}

bool Connection::is_addressed(Side to, const PsmPacket& packet) const {
  constexpr std::uint32_t kSubcontextBits = 3;
  const std::uint32_t context = packet.get<lrh::Dlid>() << 8 | packet.get<bth::Context>();
  return ends_[to].epid >> kSubcontextBits == context;
}

void Connection::suspect(Side to, const PsmPacket& packet) {
  Direction& inward = from_[1 - to];
  Direction& outward = from_[to];
  // The NIC steps a tidflow for whoever sends to it.
  const bool expected = packet.get<kdeth::TidCtrl>() != 0 || packet.opcode() == Opcode::kExpTid;
  if (expected) inward.excuse_tidflow(packet.flow());
  if (!is_current(to, packet)) return;

  if (packet.opcode() == Opcode::kExpTid || packet.opcode() == Opcode::kErrChkGen) {
    inward.excuse_windows();  // the answer goes to whichever window it names
  } else if (packet.opcode() == Opcode::kErrChk) {
    if (GoBackN* flow = inward.flow(packet.flow())) flow->pass_probe(packet);
  } else if (packet.is_answer()) {
    outward.excuse_flow(packet.flow());
    if (is_about_tidflow(packet) || expected) outward.excuse_windows();
  } else if (packet.is_sequenced()) {
    inward.excuse_flow(packet.flow());
    outward.excuse_flow(packet.flow());
    if (packet.opcode() == Opcode::kLongCts || packet.opcode() == Opcode::kExpTidCompletion) {
      outward.excuse_windows();
    }
  }
}

}  // namespace hfisim::wire_check
