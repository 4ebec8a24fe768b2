// Messages that came before their receives, and the budget that bounds them (CH3-15, CH3-W7).
#pragma once

#include <cstdint>
#include <unordered_map>

#include "hfisim/host/ch3/connection.h"
#include "hfisim/host/ch3/envelope.h"
#include "hfisim/host/common/buffer_pool.h"
#include "hfisim/host/common/pool.h"

namespace hfisim::ch3 {

/// What a request records of its message (CH3-11).
struct Arrival {
  Connection* connection = nullptr;
  PacketType type{};
  Match match;
  std::uint32_t sender_req_id = 0;
  std::uint64_t length_bytes = 0;
};

struct Message : Pooled, UnexpectedEntry {
  explicit Message(const Arrival& what)
      : UnexpectedEntry(envelope_of(what.connection->peer(), what.match)), arrival(what) {}

  [[nodiscard]] bool is_arriving() const { return arrival.connection->inflow.message == this; }

  Arrival arrival;
  /// Anything but kOk is how the receive that takes it ends, with no data.
  Status status = Status::kOk;
  Buffer data;
  std::uint64_t cost_bytes = 0;
  bool is_claimed = false;
  /// The receive that waits for the last byte (CH3-17).
  ReceiveRequest* taker = nullptr;
  Link<Message> link{this};
  Link<Message> same_request{this};
};

class UnexpectedQueue {
 public:
  UnexpectedQueue(Context& context, Matcher& matcher) : context_(context), matcher_(matcher) {}

  /// Null if the budget has no room for it.
  [[nodiscard]] Message* add(const Arrival& arrival, std::uint64_t buffer_bytes);
  /// Takes it out of the queue, if it is there, and discards whatever is still to come of it.
  void release(Message& message);

  /// The newest queued message that a CANCEL_SEND_REQ names, or null (CH3-35).
  [[nodiscard]] Message* find_sent(const Connection& connection, const Header& request) const;
  /// Hides it from receives and probes. The claim is never 0.
  [[nodiscard]] std::uint64_t claim(Message& message);
  /// Each claim serves once. Throws InputError for any other.
  [[nodiscard]] Message& redeem(std::uint64_t claim);

  [[nodiscard]] std::size_t size() const { return messages_.in_use(); }
  [[nodiscard]] std::uint64_t used_bytes() const { return used_bytes_; }

 private:
  Context& context_;
  Matcher& matcher_;
  BufferPool buffers_;
  Pool<Message> messages_;
  /// By peer and sender_req_id, oldest first, so that a cancel does not search the queue.
  std::pmr::unordered_map<std::uint64_t, LinkedList<Message>> by_request_{&context_.memory};
  std::uint64_t used_bytes_ = 0;
};

}  // namespace hfisim::ch3
