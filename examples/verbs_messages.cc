// Sends two messages between two PSM endpoints, over software HFIs on the first RDMA device, and
// checks what arrives. With no such device, run it as `scripts/softroce PATH/verbs_messages`.
#include <array>
#include <chrono>
#include <iostream>
#include <vector>

#include <poll.h>

#include "hfisim/driver/soft/soft_hfi.h"
#include "hfisim/driver/verbs/verbs_port.h"
#include "hfisim/host/psm/endpoint.h"

namespace {

using namespace hfisim;

/// The stack and the HFI read no clock, so the application brings the time.
Instant now() {
  static const auto start = std::chrono::steady_clock::now();
  return Instant{std::chrono::steady_clock::now() - start};
}

struct Node {
  explicit Node(std::uint32_t number)
      : hfi(number, /*contexts=*/1, HfiConfig{}, *port, {.packets = &packets}),
        endpoint(psm::make_endpoint({}, {.hfi = &hfi.port(0), .events = &events, .seed = number})) {
  }

  PacketPool packets;
  NoEvents events;
  std::unique_ptr<DevicePort> port = open_verbs_port({});
  SoftHfi hfi;
  std::unique_ptr<Endpoint> endpoint;
};

using Nodes = std::array<Node, 2>;

/// Runs both nodes until each has completed the one operation that it has posted.
void complete(Nodes& nodes) {
  for (int pending = 2; pending > 0;) {
    bool may_sleep = true;
    for (Node& node : nodes) {
      node.endpoint->progress(now());
      while (const auto completion = node.endpoint->next_completion()) {
        if (completion->status != Status::kOk) throw std::runtime_error("an operation failed");
        --pending;
      }
      if (node.hfi.pump(now()) || !node.port->prepare_to_sleep()) may_sleep = false;
    }
    // Waking each millisecond serves the timers; deadline() would give the exact time.
    std::array<pollfd, 2> ports{
        {{nodes[0].port->descriptor(), POLLIN}, {nodes[1].port->descriptor(), POLLIN}}};
    if (may_sleep) poll(ports.data(), ports.size(), 1);
  }
}

std::uint64_t tid_windows(const Node& node) {
  for (const auto& [name, value] : node.endpoint->inspect().counters()) {
    if (name == "tid_windows_recv") return value;
  }
  return 0;
}

void transfer(Nodes& nodes, std::size_t length_bytes) {
  std::vector<std::uint8_t> sent(length_bytes);
  std::vector<std::uint8_t> received(length_bytes);
  for (std::size_t i = 0; i < length_bytes; ++i) sent[i] = static_cast<std::uint8_t>(i % 251);
  const std::array<ConstBytes, 1> from{sent};
  const std::array<Bytes, 1> into{received};

  nodes[1].endpoint->receive({.buffers = into}, now());
  nodes[0].endpoint->send({.peer = 1, .buffers = from}, now());
  complete(nodes);

  if (received != sent) throw std::runtime_error("the message arrived damaged");
  std::cout << length_bytes
            << " bytes arrived intact; expected-TID windows so far: " << tid_windows(nodes[1])
            << '\n';
}

}  // namespace

int main() try {
  std::cout << describe_verbs_port({}) << '\n';
  Nodes nodes{Node(0), Node(1)};
  // Across machines, these two addresses would travel by any other means.
  for (const std::uint32_t peer : {0, 1}) {
    Node& node = nodes[1 - peer];
    node.hfi.add_peer(peer, nodes[peer].port->address());
    node.endpoint->connect(/*id=*/0, peer, nodes[peer].endpoint->address_for(1 - peer), now());
  }
  complete(nodes);

  transfer(nodes, 100);
  transfer(nodes, 256 * kKiB);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
