// The sending side: it picks a send's packet, and completes the send once the channel is done with
// its bytes and every reply is in (CH3-14, CH3-18, CH3-21, CH3-23, CH3-26, CH3-34, CH3-36).
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "hfisim/host/ch3/connection.h"
#include "hfisim/host/common/pool.h"

namespace hfisim::ch3 {

struct SendRequest : Pooled {
  enum class Reply { kNone, kAck, kClearToSend };
  enum class Cancel { kNone, kPromised, kAsked };

  SendRequest(OperationId operation, Connection& to, Match envelope, std::size_t length,
              std::pmr::memory_resource& memory)
      : id(operation), connection(to), match(envelope), length_bytes(length), buffers(&memory) {}

  OperationId id;
  Connection& connection;
  Match match;
  std::size_t length_bytes;
  std::pmr::vector<ConstBytes> buffers;  ///< only for a rendezvous

  Status status = Status::kOk;
  Reply awaited = Reply::kNone;
  Cancel cancel = Cancel::kNone;
  bool is_writing = false;
  bool is_matched = false;
  /// A revoked send completes early. It stays to take a reply that may be under way.
  bool has_completed = false;
  Link<SendRequest> link{this};
};

class Sender {
 public:
  explicit Sender(Context& context)
      : context_(context),
        requests_(context.config.initial_request_reuse),
        cancellable_(&context.memory) {}

  void post(Connection& connection, const Send& send, Match match, SendMode mode);
  void cancel(OperationId id);

  void on_written(WriteToken token, bool taken);
  /// For an EAGER_SYNC_ACK, a CTS or a CANCEL_SEND_RESP.
  Flaw on_reply(Connection& connection, const Header& reply);
  /// Fails the sends that wait for a match (CH3-W3).
  void on_revoked(std::uint16_t communicator);
  /// The peer has revoked it too, so no ACK or CTS can follow.
  void on_peer_revoked(Connection& connection, std::uint16_t communicator);
  void on_ended(Connection& connection);

  [[nodiscard]] std::size_t requests() const { return requests_.in_use(); }
  /// Each follows "waits for".
  static void list_awaited(const Connection& connection, std::vector<std::string>& lines);

 private:
  [[nodiscard]] PacketType type_for(const Send& send, std::size_t length_bytes,
                                    SendMode mode) const;
  Flaw on_match(SendRequest& send, SendRequest::Reply reply, const Header& header);
  Flaw on_cancel_response(SendRequest& send, std::uint32_t ack);
  void drop_promise(SendRequest& send);
  /// Completes and releases the request, as far as its state allows.
  void settle(SendRequest& send);

  Context& context_;
  Pool<SendRequest> requests_;
  std::pmr::unordered_map<OperationId, SendRequest*> cancellable_;
};

}  // namespace hfisim::ch3
