// Owns the connections. It gathers each stream's headers and calls their handlers (CH3-3), spreads
// revokes, and ends a connection with all that depends on it.
#pragma once

#include <memory>
#include <vector>

#include "hfisim/host/ch3/receiver.h"
#include "hfisim/host/ch3/sender.h"

namespace hfisim::ch3 {

class Dispatcher final : public ChannelUser {
 public:
  Dispatcher(Context& context, CommunicatorTable& communicators, Sender& sender, Receiver& receiver)
      : context_(context), communicators_(communicators), sender_(sender), receiver_(receiver) {}

  /// Null for a peer that was never connected.
  [[nodiscard]] Connection* find(PeerId peer) const {
    return peer < connections_.size() ? connections_[peer].get() : nullptr;
  }
  template <class Visit>
  void for_each_connection(Visit visit) const {
    for (const auto& connection : connections_) {
      if (connection) visit(*connection);
    }
  }
  void open(PeerId peer);

  void join(std::uint16_t communicator, std::span<const PeerId> members);
  void revoke(std::uint16_t communicator);
  void handle_self_writes();

  void on_bytes(PeerId peer, ConstBytes bytes) override;
  void on_written(PeerId peer, WriteToken token, bool taken) override;
  void on_lost(PeerId peer) override;
  [[nodiscard]] bool awaits(PeerId peer) const override { return find(peer)->awaits_peer(); }

 private:
  /// Both return the bytes that they did not use.
  ConstBytes read_header(Connection& connection, ConstBytes bytes);
  ConstBytes read_payload(Connection& connection, ConstBytes bytes);
  void on_header(Connection& connection, const Header& header);
  Flaw call_handler(Connection& connection, const Header& header);
  Flaw on_revoke(Connection& connection, std::uint16_t context_id);
  void tell_of_revoke(Connection& connection, std::uint16_t communicator);
  void break_off(Connection& connection, Flaw flaw);
  void end(Connection& connection, std::string failure = {});

  Context& context_;
  CommunicatorTable& communicators_;
  Sender& sender_;
  Receiver& receiver_;
  std::vector<std::unique_ptr<Connection>> connections_;  ///< by PeerId
};

}  // namespace hfisim::ch3
