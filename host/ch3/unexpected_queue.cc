#include "hfisim/host/ch3/unexpected_queue.h"

#include <algorithm>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/host/common/claims.h"

namespace hfisim::ch3 {

Message* UnexpectedQueue::add(const Arrival& arrival, std::uint64_t buffer_bytes) {
  const std::uint64_t cost = kUnexpectedEntryBytes + buffer_bytes;
  if (cost > context_.config.unexpected_budget_bytes - used_bytes_) return nullptr;
  Message& message = messages_.make(arrival);
  if (buffer_bytes > 0) message.data = buffers_.take(buffer_bytes);
  message.cost_bytes = cost;
  used_bytes_ += cost;
  matcher_.add(message);
  arrival.connection->messages.push_back(message.link);

  Counters& counters = context_.counters;
  ++counters.unexpected_messages;
  counters.unexpected_peak_bytes = std::max(counters.unexpected_peak_bytes, used_bytes_);
  return &message;
}

void UnexpectedQueue::release(Message& message) {
  if (message.is_unexpected()) matcher_.remove(message);
  if (message.is_arriving()) message.arrival.connection->inflow.message = nullptr;
  used_bytes_ -= message.cost_bytes;
  messages_.release(message);
}

Message* UnexpectedQueue::find_sent(const Connection& connection, const Header& request) {
  Message* newest = nullptr;
  for (Message& message : connection.messages) {
    const Arrival& arrival = message.arrival;
    if (message.is_unexpected() && arrival.type != PacketType::kEagerShortSend &&
        arrival.match == request.match && arrival.sender_req_id == request.sender_req_id) {
      newest = &message;
    }
  }
  return newest;
}

std::uint64_t UnexpectedQueue::claim(Message& message) {
  matcher_.remove(message);
  message.is_claimed = true;
  return claim_of(message);
}

Message& UnexpectedQueue::redeem(std::uint64_t claim) {
  Message* message = messages_.find(handle_of_claim(claim));
  if (message == nullptr || !message->is_claimed) {
    throw InputError(fmt::format("claim: {} is not from claim(), or has been used", claim));
  }
  message->is_claimed = false;
  return *message;
}

}  // namespace hfisim::ch3
