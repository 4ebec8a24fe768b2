// Both halves of the traffic with one peer, from connect() until the next connect(). Neither
// opening nor closing it takes a packet.
#pragma once

#include <optional>

#include "hfisim/host/rudp/receive_flow.h"
#include "hfisim/host/rudp/send_flow.h"

namespace hfisim::rudp {

class Connection {
 public:
  /// `id` is what the peer was told to put in src_peer_id.
  Connection(Context& context, Transmitter& transmitter, Receives& receives, const Route& route,
             std::uint32_t id)
      : transmitter_(transmitter),
        route_(route),
        id_(id),
        sending_(context, transmitter, route_, [this] { end(Status::kUnreachable); }),
        receiving_(context, transmitter, receives, route_) {}

  [[nodiscard]] const Route& route() const { return route_; }
  [[nodiscard]] std::uint32_t id() const { return id_; }
  [[nodiscard]] bool has_ended() const { return ended_; }
  [[nodiscard]] bool is_disconnecting() const { return disconnect_.has_value(); }
  [[nodiscard]] SendFlow& sending() { return sending_; }
  [[nodiscard]] ReceiveFlow& receiving() { return receiving_; }

  void on_reply(const PacketHeader& reply) {
    if (reply.opcode == Opcode::kAck) {
      sending_.on_ack(reply.sequence);
    } else {
      sending_.on_nak(reply.sequence);
    }
    if (disconnect_ && sending_.idle()) end(Status::kOk);
  }

  void disconnect(OperationId id) {
    disconnect_ = id;
    if (sending_.idle()) end(Status::kOk);
  }

 private:
  void end(Status status) {
    ended_ = true;
    receiving_.close();
    if (!disconnect_) return;
    transmitter_.complete({.id = *disconnect_, .status = status, .peer = route_.peer});
    disconnect_.reset();
  }

  Transmitter& transmitter_;
  const Route route_;
  const std::uint32_t id_;
  SendFlow sending_;
  ReceiveFlow receiving_;
  std::optional<OperationId> disconnect_;
  bool ended_ = false;
};

}  // namespace hfisim::rudp
