// Finds a peer by connidx, by endpoint id or by the application's number (CON-2, CON-5).
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "hfisim/host/psm/connection.h"

namespace hfisim::psm {

class PeerTable {
 public:
  PeerTable(SendPath& path, PartingListener& listener, std::uint64_t seed);

  [[nodiscard]] EndpointAddress address() const;
  void connect(OperationId id, PeerId peer, ConstBytes address);
  void disconnect(OperationId id, PeerId peer);
  /// False for a stray.
  [[nodiscard]] bool on_connection_packet(Opcode opcode, ConstBytes payload);
  /// Makes unreachable the peers on which a flow has reached the retry limit.
  void give_up_on_silent();
  /// Sends the disconnect requests that waited for acknowledgements.
  void resume_disconnects();

  /// Null for a stray (STR-2).
  [[nodiscard]] Peer* sender_of(const Header& header) const;
  /// Null for a number that was never given to connect().
  [[nodiscard]] Connection* find(PeerId peer) const;

  /// A connect or disconnect has not completed.
  [[nodiscard]] bool in_progress() const;
  void list_awaited(std::vector<std::string>& lines) const;

 private:
  /// Null if the table is full.
  Connection* find_or_add(std::uint64_t peer_epid);
  [[nodiscard]] bool on_connect_request(const ConnectPayload& request);
  void reply_without_record(Opcode opcode, const ConnectPayload& request, ConnectResult result);

  SendPath& path_;
  Context& context_;
  PartingListener& listener_;
  const std::uint64_t own_epid_;
  const std::uint32_t connidx_base_;
  std::uint32_t next_run_key_;

  std::vector<std::unique_ptr<Connection>> slots_;
  std::unordered_map<std::uint64_t, Connection*> by_epid_;
  std::unordered_map<PeerId, Connection*> by_id_;
  LinkedList<Connection> draining_;
};

}  // namespace hfisim::psm
