// Both halves of the traffic with one peer, from connect() until the next connect(). Neither
// opening nor closing it takes a packet.
#pragma once

#include <optional>

#include "hfisim/host/rudp/keep_alive.h"
#include "hfisim/host/rudp/receive_flow.h"
#include "hfisim/host/rudp/send_flow.h"

namespace hfisim::rudp {

class Connection {
 public:
  /// `id` is what the peer was told to put in src_peer_id.
  Connection(Context& context, Transmitter& transmitter, Receives& receives, const Route& route,
             std::uint32_t id)
      : context_(context),
        transmitter_(transmitter),
        route_(route),
        id_(id),
        sending_(context, transmitter, route_, [this] { give_up(); }),
        receiving_(context, transmitter, receives, route_),
        keep_alive_(
            context, transmitter, route_, sending_, [this] { return is_awaited(); },
            [this] { give_up(); }) {}

  [[nodiscard]] const Route& route() const { return route_; }
  [[nodiscard]] std::uint32_t id() const { return id_; }
  [[nodiscard]] bool has_ended() const { return ended_; }
  [[nodiscard]] bool is_disconnecting() const { return disconnect_.has_value(); }
  [[nodiscard]] SendFlow& sending() { return sending_; }
  [[nodiscard]] ReceiveFlow& receiving() { return receiving_; }

  /// Something may have begun to wait for the peer.
  void watch() {
    if (!ended_) keep_alive_.start();
  }

  void on_data(const PacketHeader& header, ConstBytes payload) {
    receiving_.on_data(header, payload);
    if (receiving_.has_dependents()) watch();
    keep_alive_.on_heard();
  }

  void on_reply(const PacketHeader& reply) {
    keep_alive_.on_heard();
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

  void end(Status status) {
    ended_ = true;
    keep_alive_.stop();
    sending_.close();
    receiving_.close();
    if (!disconnect_) return;
    transmitter_.complete({.id = *disconnect_, .status = status, .peer = route_.peer});
    disconnect_.reset();
  }

 private:
  [[nodiscard]] bool is_awaited() const {
    return context_.sink != nullptr ? context_.sink->awaits(route_.peer)
                                    : receiving_.has_dependents();
  }

  void give_up() {
    ++context_.counters.unreachable_peers;
    end(Status::kUnreachable);
    if (context_.sink != nullptr) context_.sink->on_unreachable(route_.peer);
  }

  Context& context_;
  Transmitter& transmitter_;
  const Route route_;
  const std::uint32_t id_;
  SendFlow sending_;
  ReceiveFlow receiving_;
  KeepAlive keep_alive_;
  std::optional<OperationId> disconnect_;
  bool ended_ = false;
};

}  // namespace hfisim::rudp
