#include "hfisim/host/ch3/unexpected_queue.h"

#include <algorithm>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/host/common/handle_code.h"

namespace hfisim::ch3 {
namespace {

std::uint64_t request_key(const Connection& connection, std::uint32_t sender_req_id) {
  return std::uint64_t{connection.peer()} << 32 | sender_req_id;
}

}  // namespace

Message* UnexpectedQueue::add(const Arrival& arrival, std::uint64_t buffer_bytes) {
  const std::uint64_t cost = kUnexpectedEntryBytes + buffer_bytes;
  if (cost > context_.config.unexpected_budget_bytes - used_bytes_) return nullptr;
  Message& message = messages_.make(arrival);
  if (buffer_bytes > 0) message.data = buffers_.take(buffer_bytes);
  message.cost_bytes = cost;
  used_bytes_ += cost;
  matcher_.add(message);
  arrival.connection->messages.push_back(message.link);
  if (arrival.type != PacketType::kEagerShortSend) {  // which has no request id
    by_request_[request_key(*arrival.connection, arrival.sender_req_id)].push_back(
        message.same_request);
  }

  Counters& counters = context_.counters;
  ++counters.unexpected_messages;
  counters.unexpected_peak_bytes = std::max(counters.unexpected_peak_bytes, used_bytes_);
  return &message;
}

void UnexpectedQueue::release(Message& message) {
  if (message.is_unexpected()) matcher_.remove(message);
  if (message.is_arriving()) message.arrival.connection->inflow.message = nullptr;
  if (message.same_request.linked()) {
    message.same_request.unlink();
    const auto alike =
        by_request_.find(request_key(*message.arrival.connection, message.arrival.sender_req_id));
    if (alike->second.empty()) by_request_.erase(alike);
  }
  used_bytes_ -= message.cost_bytes;
  messages_.release(message);
}

Message* UnexpectedQueue::find_sent(const Connection& connection, const Header& request) const {
  const auto alike = by_request_.find(request_key(connection, request.sender_req_id));
  if (alike == by_request_.end()) return nullptr;
  Message* newest = nullptr;
  for (Message& message : alike->second) {
    // An unlinked one came on an earlier connection.
    if (message.is_unexpected() && message.link.linked() &&
        message.arrival.match == request.match) {
      newest = &message;
    }
  }
  return newest;
}

std::uint64_t UnexpectedQueue::claim(Message& message) {
  matcher_.remove(message);
  message.is_claimed = true;
  return ClaimCode::of(message);
}

Message& UnexpectedQueue::redeem(std::uint64_t claim) {
  Message* message = ClaimCode::find(messages_, claim);
  if (message == nullptr || !message->is_claimed) {
    throw InputError(fmt::format("claim: {} is not from claim(), or has been used", claim));
  }
  message->is_claimed = false;
  return *message;
}

}  // namespace hfisim::ch3
