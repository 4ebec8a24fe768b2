// A message from the arrival of its first packet until its receive has all that came with it.
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/host/psm/receive_request.h"

namespace hfisim::psm {

struct IncomingMessage : Pooled, UnexpectedEntry {
  IncomingMessage(Peer& from, const Header& first, std::uint32_t length)
      : UnexpectedEntry({from.route.slot(), tag_of(first)}),
        peer(from),
        sequence(first.get<field::MsgSeq>()),
        length_bytes(length) {
    if (opcode_of(first) == Opcode::kLongRts) send_token = first.get<field::SendToken>();
  }

  [[nodiscard]] bool has_all_data() const { return arrived_bytes == length_bytes; }

  Peer& peer;
  const MessageSequence sequence;
  const std::uint32_t length_bytes;
  /// Present for an RTS.
  std::optional<std::uint32_t> send_token;
  /// Every byte before this has come.
  std::uint32_t arrived_bytes = 0;
  /// Until there is a receive, the bytes wait in `buffer`.
  ReceiveRequest* receive = nullptr;
  Buffer buffer;
  bool is_held = false;
  /// A matched probe has taken it from the unexpected queue, and its receive is still to come.
  bool is_claimed = false;
  Link<IncomingMessage> unfinished_link{this};
};

}  // namespace hfisim::psm
