// The matched queue: puts messages in their sender's order across the two flows, matches them with
// receives, and buffers those that come first (docs/spec/psm-protocol.md 2.1 and 2.4).
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "hfisim/host/common/matching.h"
#include "hfisim/host/common/probing.h"
#include "hfisim/host/psm/connection.h"
#include "hfisim/host/psm/expected_receiver.h"
#include "hfisim/host/psm/incoming_message.h"

namespace hfisim::psm {

class Receiver {
 public:
  Receiver(SendPath& path, ExpectedReceiver& expected);

  /// `named` is null for any source. If its connection is closed, only a message that is already
  /// here can satisfy the receive.
  void post(const Receive& receive, Connection* named, TagFilter filter);
  /// MQ-4. With `claims`, only post_claimed() can take the message afterwards.
  [[nodiscard]] std::optional<Sighting> probe(Connection* named, TagFilter filter, bool claims);
  /// The receive fails if the message has been dropped since, with its peer.
  void post_claimed(const Receive& receive, std::uint64_t claim);
  /// MQ-5: nothing happens to a receive that has matched.
  void cancel(OperationId id, const Selector& selector);

  /// TINY, SHORT, EAGER or LONG_RTS.
  [[nodiscard]] Verdict on_message(Peer& peer, const ReceivedPacket& packet);
  [[nodiscard]] Verdict on_long_data(const Peer& peer, const ReceivedPacket& packet);
  /// Fails the receives that name or have matched the peer, and drops its messages. Those that came
  /// whole outlive a connection that was closed in good order.
  void fail(const Peer& peer, Parting parting);

  [[nodiscard]] std::size_t requests() const { return requests_.in_use(); }
  [[nodiscard]] std::size_t messages() const { return messages_.in_use(); }
  /// Those whose message a receive has matched.
  void for_each_awaited_peer(const auto& visit) const {
    requests_.for_each([&](const ReceiveRequest& request) {
      if (!request.is_posted() && request.peer() != nullptr) visit(*request.peer());
    });
  }
  void list_awaited(std::vector<std::string>& lines) const;

 private:
  [[nodiscard]] ReceiveRequest& make_request(const Receive& receive, Peer* named, TagFilter filter);
  [[nodiscard]] Verdict on_first_packet(Peer& peer, const ReceivedPacket& packet);
  [[nodiscard]] Verdict on_later_fragment(Peer& peer, const ReceivedPacket& packet);
  void store_first_packet(IncomingMessage& message, const ReceivedPacket& packet);
  void store(IncomingMessage& message, std::uint32_t offset_bytes, ConstBytes bytes);
  void offer(IncomingMessage& message);
  void release_held(Peer& peer);
  void bind(IncomingMessage& message, ReceiveRequest& request);
  void hand_over_if_ready(IncomingMessage& message);

  SendPath& path_;
  Context& context_;
  ExpectedReceiver& expected_;
  Pool<ReceiveRequest> requests_{context_.config.initial_reuse_count};
  Pool<IncomingMessage> messages_;
  Matcher matcher_;
  /// Messages that overtook an earlier one, by peer and msgseq (ORD-3).
  std::pmr::unordered_map<std::uint64_t, IncomingMessage*> held_;
};

}  // namespace hfisim::psm
