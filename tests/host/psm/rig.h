// PSM endpoints on test ports, joined by a wire that a test can tamper with. A host runs only when
// a real one would wake, so a lost wake-up shows as a transfer that never ends.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include <gtest/gtest.h>

#include "hfisim/host/common/active_messages.h"
#include "hfisim/host/common/probing.h"
#include "hfisim/host/psm/endpoint.h"
#include "tests/host/psm/test_port.h"

namespace hfisim::psm {

using namespace std::chrono_literals;

struct RigConfig {
  HfiConfig nic{.mtu_bytes = 8192};
  Config host;
  std::uint32_t nodes = 2;
  bool connect = true;
  bool watches_idle_peers = true;
  /// Changes one node's copy of these settings.
  std::function<void(std::uint32_t node, RigConfig&)> per_node;
};

struct Message {
  std::size_t size = 0;
  std::uint32_t src = 0;
  std::uint32_t dst = 1;
  std::optional<std::size_t> recv_size;
  std::size_t recv_offset = 0;
  std::uint64_t tag = 0;
  SendMode mode = SendMode::kStandard;
  std::size_t segments = 1;
  bool blocking = false;
};

/// A message with its two buffers. The receive buffer has guard bytes on both sides.
struct Transfer {
  Message message;
  std::vector<std::uint8_t> sent;
  std::vector<std::uint8_t> source;  ///< overwritten as soon as the send completes
  std::vector<std::uint8_t> memory;
  Bytes buffer;
  std::optional<Completion> send;
  std::optional<Completion> receive;
  OperationId receive_id = 0;

  [[nodiscard]] bool guards_hold() const;
  /// Both ends completed as they should, with the right bytes and no others changed.
  [[nodiscard]] testing::AssertionResult arrived() const;
};

/// An active message that owns its contents.
struct Letter {
  std::uint8_t handler = 0;
  std::vector<std::uint64_t> arguments;
  std::vector<std::uint8_t> data;

  /// One whose every part depends on `number`.
  static Letter numbered(std::size_t number, std::size_t arguments, std::size_t size);
  friend bool operator==(const Letter&, const Letter&) = default;
};

/// Once it is the endpoint's handlers, it keeps each active message and echoes those that ask.
struct Node final : EventSink, ActiveHandlers {
  Node(const RigConfig& setup, std::uint32_t number, std::function<void(Transit)> send);
  void record(const EventKind& kind, const EventValues& values) override;
  void on_active_message(PeerId peer, const ActiveMessage& message, bool is_reply,
                         Replier* replier) override;
  [[nodiscard]] std::uint64_t count(std::string_view counter) const;

  TestPort port;
  std::unique_ptr<Endpoint> endpoint;
  std::vector<std::string> story;
  bool stalled = false;
  std::map<PeerId, std::vector<Letter>> requests;
  std::map<PeerId, std::vector<Letter>> replies;
  std::size_t echo_limit_bytes = 10 * kKiB;
};

inline std::optional<Status> status(const std::optional<Completion>& completion) {
  return completion ? std::optional{completion->status} : std::nullopt;
}

/// One field of each packet.
template <class F>
std::vector<std::uint32_t> each(const std::vector<Transit>& packets) {
  std::vector<std::uint32_t> values;
  values.reserve(packets.size());
  for (const Transit& packet : packets) values.push_back(packet.get<F>());
  return values;
}

class Rig {
 public:
  explicit Rig(const RigConfig& setup = {});

  Node& operator[](std::uint32_t node) { return nodes_[node]; }
  /// The result is filled in when the operation completes.
  const std::optional<Completion>& connect(std::uint32_t node, std::uint32_t peer);
  const std::optional<Completion>& disconnect(std::uint32_t node, std::uint32_t peer);
  /// Closes the node by force: its endpoint goes, whatever it was doing, and so does its DMA.
  void close(std::uint32_t node);

  Transfer& prepare(const Message& message);
  void post_send(Transfer& transfer);
  void post_receive(Transfer& transfer);
  void post_receive(Transfer& transfer, PeerId source, TagFilter filter);
  void post_claimed(Transfer& transfer, std::uint64_t claim);
  void cancel_receive(const Transfer& transfer, PeerId source, TagFilter filter);
  /// Makes both nodes their endpoints' handlers, and sends an active message.
  const std::optional<Completion>& request(std::uint32_t node, std::uint32_t peer, Letter letter,
                                           bool wants_reply = false);
  /// Posts the receive, and then the send.
  Transfer& post(const Message& message);

  /// Runs until nothing is left to happen within that time.
  void run(Duration limit = 3600s);
  /// Hands a packet to the NIC that its DLID names, at once and past the tap.
  void deliver(const Transit& packet);
  void deliver_later(Transit packet, Duration delay);
  /// Delivers the packet that is next on the wire, if it is due within `horizon`.
  bool deliver_next(Duration horizon = {});
  /// Loses the nth packet with this opcode, on top of what the tap already does.
  void drop(Opcode opcode, int nth);

  /// The packets with this opcode that have been sent since the nodes connected.
  [[nodiscard]] std::vector<Transit> sent(Opcode opcode) const;
  /// Every transfer has arrived, and every node has drained and holds nothing.
  [[nodiscard]] testing::AssertionResult finished() const;
  [[nodiscard]] testing::AssertionResult clean() const;

  std::function<void(Transit&)> tap = [](Transit&) {};
  std::vector<Transit> log;
  std::deque<Transfer> transfers;
  Instant now;
  std::uint64_t wakeups = 0;

 private:
  struct Operation {
    std::optional<Completion>* result;
    std::vector<std::uint8_t>* to_overwrite = nullptr;
  };

  OperationId add(Operation operation);
  bool step();
  void collect(Node& node);

  std::deque<Node> nodes_;
  std::multimap<Instant, Transit> wire_;
  std::vector<Operation> operations_;
  std::deque<std::optional<Completion>> results_;
};

}  // namespace hfisim::psm
