#include "hfisim/host/ch3/sender.h"

#include <fmt/core.h>

#include "hfisim/host/ch3/bins.h"
#include "hfisim/host/ch3/envelope.h"
#include "hfisim/host/ch3/request_id.h"
#include "hfisim/host/common/scatter_gather.h"

namespace hfisim::ch3 {
namespace {

using Reply = SendRequest::Reply;
using Cancel = SendRequest::Cancel;

constexpr EventKind kCancelled{"ch3_cancelled", "has cancelled its send with tag {1} to node {0}"};
constexpr EventKind kTooLate{"ch3_cancel_refused",
                             "is too late to cancel its send with tag {1} to node {0}"};

void fail(SendRequest& send, Status status) {
  if (send.status == Status::kOk) send.status = status;
}

const char* awaited_by(const SendRequest& send) {
  if (send.cancel == Cancel::kAsked) return "a CANCEL_SEND_RESP";
  if (send.awaited == Reply::kNone) return nullptr;
  if (send.status == Status::kRevoked) return "a REVOKE";
  return send.awaited == Reply::kAck ? "an EAGER_SYNC_ACK" : "a CTS";
}

}  // namespace

PacketType Sender::type_for(const Send& send, std::size_t length_bytes, SendMode mode) const {
  const Config& config = context_.config;
  const bool is_ready = mode == SendMode::kReady;
  if (length_bytes > (is_ready ? config.ready_limit_bytes : config.eager_limit_bytes)) {
    return PacketType::kRequestToSend;
  }
  if (is_ready) return PacketType::kReadySend;
  if (mode == SendMode::kSynchronous) return PacketType::kEagerSyncSend;
  // A short packet has no request id, and so could not be cancelled.
  const bool is_short = send.blocking && !send.will_cancel && send.buffers.size() <= 1 &&
                        length_bytes <= config.short_limit_bytes;
  return is_short ? PacketType::kEagerShortSend : PacketType::kEagerSend;
}

void Sender::post(Connection& connection, const Send& send, Match match, SendMode mode) {
  check_id_is_left(requests_);
  const std::size_t length = total_bytes(send.buffers);
  SendRequest& request = requests_.make(send.id, connection, match, length, context_.memory);
  connection.sends.push_back(request.link);
  connection.on_send_posted();
  connection.watch();
  if (connection.is_self()) ++context_.counters.self_sends;
  COVER(context_.events, bins::kSend, {{connection.is_self(), "to_self"}});
  COVER(context_.events, bins::kWrap,
        {{request.handle().reuse == RequestId::Reuse::kMax + 1, "send_id"}});
  if (send.will_cancel) {
    request.cancel = Cancel::kPromised;
    cancellable_[send.id] = &request;
  }

  Header header{.type = type_for(send, length, mode),
                .match = match,
                .sender_req_id = RequestId::of(request),
                .data_bytes = length};
  if (header.type == PacketType::kRequestToSend) {
    request.buffers.assign(send.buffers.begin(), send.buffers.end());
    request.awaited = Reply::kClearToSend;
    return connection.write(header);
  }
  std::span<const ConstBytes> payload = send.buffers;
  if (header.type == PacketType::kEagerSyncSend) request.awaited = Reply::kAck;
  if (header.type == PacketType::kEagerShortSend) {
    gather(payload, header.short_data);
    context_.channel.spend(Work::kCopy, length);
    payload = {};
  }
  request.is_writing = true;
  connection.write(header, payload, RequestId::of(request));
}

void Sender::cancel(OperationId id) {
  const auto found = cancellable_.find(id);
  if (found == cancellable_.end()) return;
  SendRequest& send = *found->second;
  drop_promise(send);
  send.cancel = Cancel::kAsked;
  send.connection.write({.type = PacketType::kCancelSendRequest,
                         .match = send.match,
                         .sender_req_id = RequestId::of(send)});
}

void Sender::drop_promise(SendRequest& send) {
  if (send.cancel != Cancel::kPromised) return;
  cancellable_.erase(send.id);
  send.cancel = Cancel::kNone;
}

void Sender::on_written(WriteToken token, bool taken) {
  SendRequest* send = RequestId::find(requests_, token);
  ensure(send != nullptr && send->is_writing, "a send outlives its write");
  send->is_writing = false;
  COVER(context_.events, bins::kSend, {{!taken, "ended_while_writing"}});
  if (!taken) fail(*send, Status::kUnreachable);
  settle(*send);
}

Flaw Sender::on_reply(Connection& connection, const Header& reply) {
  SendRequest* send = RequestId::find(requests_, reply.sender_req_id);
  // An unlinked request belongs to an earlier connection with this peer.
  if (send == nullptr || &send->connection != &connection || !send->link.linked()) {
    return Flaw::kBadHandle;
  }
  if (reply.type == PacketType::kCancelSendResponse) return on_cancel_response(*send, reply.ack);
  return on_match(*send, reply.type == PacketType::kClearToSend ? Reply::kClearToSend : Reply::kAck,
                  reply);
}

Flaw Sender::on_match(SendRequest& send, Reply reply, const Header& header) {
  if (send.awaited != reply) return Flaw::kBadHandle;
  send.awaited = Reply::kNone;
  send.is_matched = true;
  COVER(context_.events, bins::kSend,
        {{send.status == Status::kRevoked, "reply_after_revoke"},
         {reply == Reply::kClearToSend, "cts"},
         {send.is_writing, "ack_before_taken"},
         "ack_after_taken"});
  // A revoked send has no data left. Its REVOKE tells the receiver so.
  if (reply == Reply::kClearToSend && send.status == Status::kOk) {
    send.is_writing = true;
    send.connection.write(
        {.type = PacketType::kRendezvousSend, .receiver_req_id = header.receiver_req_id},
        send.buffers, RequestId::of(send));
  }
  settle(send);
  return Flaw::kNone;
}

Flaw Sender::on_cancel_response(SendRequest& send, std::uint32_t ack) {
  if (send.cancel != Cancel::kAsked) return Flaw::kBadHandle;
  if (ack > 1 || (ack == 1 && send.is_matched)) return Flaw::kBadControl;
  send.cancel = Cancel::kNone;
  if (ack == 1) {
    send.awaited = Reply::kNone;
    fail(send, Status::kCancelled);
  }
  ++(ack == 1 ? context_.counters.cancelled_sends : context_.counters.refused_cancels);
  context_.events.record(ack == 1 ? kCancelled : kTooLate,
                         {send.connection.peer(), send.match.tag});
  settle(send);
  return Flaw::kNone;
}

void Sender::on_revoked(std::uint16_t communicator) {
  requests_.for_each([&](SendRequest& send) {
    if (send.awaited == Reply::kNone || communicator_of(send.match.context_id) != communicator ||
        is_recovery(send.match.tag)) {
      return;
    }
    COVER(context_.events, bins::kSend,
          {{send.awaited == Reply::kAck, "revoked_awaiting_ack"}, "revoked_awaiting_cts"});
    fail(send, Status::kRevoked);
    drop_promise(send);
    settle(send);
  });
}

void Sender::on_peer_revoked(Connection& connection, std::uint16_t communicator) {
  for (SendRequest& send : connection.sends) {
    if (send.status == Status::kRevoked && communicator_of(send.match.context_id) == communicator) {
      send.awaited = Reply::kNone;
      settle(send);
    }
  }
}

// CH3-W11. A send that waits only for the channel ends as the channel reports.
void Sender::on_ended(Connection& connection) {
  for (SendRequest& send : connection.sends) {
    COVER(context_.events, bins::kSend, {{send.awaited != Reply::kNone, "ended_awaiting_reply"}});
    if (send.awaited != Reply::kNone || send.cancel != Cancel::kNone)
      fail(send, Status::kUnreachable);
    drop_promise(send);
    send.awaited = Reply::kNone;
    send.cancel = Cancel::kNone;
    send.link.unlink();
    settle(send);
  }
}

void Sender::settle(SendRequest& send) {
  if (send.is_writing) return;
  const bool waits = send.awaited != Reply::kNone || send.cancel != Cancel::kNone;
  if (!send.has_completed && (!waits || send.status == Status::kRevoked)) {
    send.has_completed = true;
    context_.complete({.id = send.id,
                       .status = send.status,
                       .peer = send.connection.peer(),
                       .tag = send.match.tag,
                       .length_bytes = send.status == Status::kOk ? send.length_bytes : 0,
                       .message_bytes = send.status == Status::kCancelled ? 0 : send.length_bytes});
    send.connection.on_send_completed();
  }
  if (!waits) requests_.release(send);
}

void Sender::list_awaited(const Connection& connection, std::vector<std::string>& lines) {
  for (const SendRequest& send : connection.sends) {
    if (const char* reply = awaited_by(send)) {
      lines.push_back(
          fmt::format("{} from node {}, for tag {}", reply, connection.peer(), send.match.tag));
      return;
    }
  }
}

}  // namespace hfisim::ch3
