// The traffic state that an endpoint keeps for one peer: two flows each way, and message order.
#pragma once

#include <array>
#include <cstdint>

#include "hfisim/host/psm/receive_flow.h"
#include "hfisim/host/psm/send_flow.h"

namespace hfisim::psm {

class ActiveSend;
struct IncomingMessage;

/// One direction's next msgseq, and the other's (ORD-1, AM-4).
struct MessageOrder {
  MessageSequence next;
  MessageSequence expected;
};

struct Peer {
  Peer(SendPath& path, std::uint64_t peer_epid, std::uint32_t slot)
      : route(path.context, peer_epid, slot),
        sending{{{path, route, kPioFlow}, {path, route, kDmaFlow}}},
        receiving{{{path, route, kPioFlow}, {path, route, kDmaFlow}}},
        first_message(path.context.config.initial_msgseq) {}

  /// Queues a sequenced packet on the flow that its header names, with an ACK aboard (GBN-7).
  void queue(Block& block) {
    const std::uint32_t flow = block.header.get<bth::Flow>();
    block.header.set<field::Ack>(receiving[flow].expected());
    sending[flow].queue(block);
  }

  /// All that was sent to it is acknowledged.
  [[nodiscard]] bool quiet() const {
    return open_sends == 0 && sending[kPioFlow].idle() && sending[kDmaFlow].idle();
  }

  void reset_flows() {
    for (SendFlow& flow : sending) flow.reset();
    for (ReceiveFlow& flow : receiving) flow.reset();
    messages = active = {first_message, first_message};
  }

  Route route;
  std::array<SendFlow, kGoBackNFlows> sending;
  std::array<ReceiveFlow, kGoBackNFlows> receiving;
  const MessageSequence first_message;
  MessageOrder messages{first_message, first_message};
  MessageOrder active = messages;
  /// The slots in use, and the requests that wait for one (AM-5).
  std::uint32_t active_requests = 0;
  std::uint32_t active_replies = 0;
  LinkedList<ActiveSend> waiting_requests;
  /// By flow, the EAGER messages of which some fragments have come (ORD-4).
  std::array<LinkedList<IncomingMessage>, kGoBackNFlows> unfinished;
  std::uint32_t open_sends = 0;
  std::uint32_t granted_windows = 0;
  std::uint64_t packets_heard = 0;
  std::uint64_t heard_at_last_look = 0;  ///< ERR-10
};

/// Names a message that has overtaken an earlier one.
inline std::uint64_t held_key(const Peer& peer, MessageSequence sequence) {
  return std::uint64_t{peer.route.slot()} << 32 | sequence.value();
}

/// What became of a sequenced packet's contents. Only an accepted packet uses up its PSN.
enum class Verdict { kAccepted, kMalformed, kNoRoom };

}  // namespace hfisim::psm
