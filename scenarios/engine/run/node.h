// The application that each node runs: connect to its peers, play its traffic, disconnect.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "hfisim/host/common/endpoint.h"
#include "hfisim/scenarios/engine/run/bench.h"
#include "hfisim/scenarios/engine/run/digest.h"
#include "hfisim/scenarios/engine/scenario/scenario.h"
#include "hfisim/scenarios/engine/traffic/node_traffic.h"

namespace hfisim {

/// What all of a run's nodes report to.
struct Ledger {
  Scoreboard scoreboard;
  Digest digest;
  std::uint64_t completions = 0;
  std::uint64_t operations = 0;  ///< the completions that are not of connections
  Instant last_completion;
};

class Node {
 public:
  Node(NodeId id, const Scenario& scenario, std::unique_ptr<Endpoint> endpoint, Bench& bench,
       Ledger& ledger);

  [[nodiscard]] NodeTraffic& traffic() { return traffic_; }
  [[nodiscard]] const Endpoint& endpoint() const { return *endpoint_; }

  void learn_address(NodeId peer, EndpointAddress address) {
    addresses_[peer] = std::move(address);
  }
  /// Both take effect in the next step, on the node's own thread.
  void connect();
  void disconnect(bool peers_may_be_unreachable);

  /// Does what is due, and says when more will be.
  [[nodiscard]] Deadline step();

  /// Every connect, or every disconnect, has completed.
  [[nodiscard]] bool handshakes_done() const { return handshakes_.empty(); }
  [[nodiscard]] bool drained() const { return traffic_.done() && endpoint_->inspect().drained(); }
  /// Each continues "node 3 waits for".
  [[nodiscard]] std::vector<std::string> awaited() const;

 private:
  enum class Handshake { kConnect, kDisconnect };

  void begin_handshakes(Handshake kind);
  void post_handshakes();
  void finish_handshake(const Completion& completion);
  void finish_operation(const Completion& completion);

  NodeId id_;
  const std::vector<NodeId>& peers_;
  std::unique_ptr<Endpoint> endpoint_;
  Bench& bench_;
  Ledger& ledger_;
  NodeTraffic traffic_;
  std::map<NodeId, EndpointAddress> addresses_;
  Handshake handshake_ = Handshake::kConnect;
  std::set<NodeId> handshakes_;
  bool handshakes_posted_ = true;
  bool peers_may_be_unreachable_ = false;
};

}  // namespace hfisim
