// All outgoing transfers: who gets a transmit slot, whose packet goes next, and which transfer a
// reply is for (RXD-4, RXD-10).
#pragma once

#include <string>
#include <vector>

#include "hfisim/host/rxd/outgoing.h"

namespace hfisim::rxd {

class Sender {
 public:
  Sender(Context& context, Transmitter& transmitter);

  // Each waits in its peer's queue until it may start.
  void connect(Peer& peer, OperationId id);
  void send(Peer& peer, const OpHeader& header, const Send& send, SendMode mode);
  void read(Peer& peer, const OpHeader& header, const Receive& into);

  [[nodiscard]] bool can_respond(const Peer& peer) const;
  /// Starts at once, whatever the peer's queue and active transmits (RXD-35).
  void respond(Peer& peer, const Packet& request);
  /// Null unless the slot holds that very read, of that peer.
  [[nodiscard]] Outgoing* find_read(const Peer& peer, MessageId id) const;

  /// An ack, nack, discard or deny.
  void on_reply(Peer& peer, const ControlHeader& reply);
  void on_connresp(Peer& peer, MessageId id);
  void finish(Outgoing& transfer, Status status);
  /// Fails all of a peer's transfers.
  void abandon(Peer& peer);

  void handle_timeouts();
  /// Sends a bounded batch.
  void transmit();

  [[nodiscard]] bool has_packets() const { return !queues_.ready.empty(); }
  [[nodiscard]] std::size_t transfers() const { return transfers_.in_use(); }
  void list_awaited(std::vector<std::string>& lines) const;

 private:
  [[nodiscard]] Outgoing* find(const Peer& peer, MessageId id) const;
  [[nodiscard]] bool may_start_next(const Peer& peer) const;
  Outgoing& make(Peer& peer, const std::optional<OpHeader>& header, std::optional<OperationId> id);
  void start_or_queue(Outgoing& transfer);
  void start_queued(Peer& peer);
  void start(Outgoing& transfer);

  Context& context_;
  SendQueues queues_;
  Pool<Outgoing> transfers_;
  std::vector<Outgoing*> slots_;
  std::vector<std::uint32_t> free_slots_;
  LinkedList<Peer> wanting_slots_;
};

}  // namespace hfisim::rxd
