#include "hfisim/scenarios/engine/run/node.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "hfisim/base/errors.h"

namespace hfisim {

Node::Node(NodeId id, const Scenario& scenario, std::unique_ptr<Endpoint> endpoint, Bench& bench,
           Ledger& ledger)
    : id_(id),
      peers_(scenario.peers[id]),
      endpoint_(std::move(endpoint)),
      bench_(bench),
      ledger_(ledger),
      traffic_(scenario.streams, ledger.scoreboard) {}

void Node::connect() { begin_handshakes(Handshake::kConnect); }

void Node::disconnect(bool peers_may_be_unreachable) {
  peers_may_be_unreachable_ = peers_may_be_unreachable;
  begin_handshakes(Handshake::kDisconnect);
}

void Node::begin_handshakes(Handshake kind) {
  handshake_ = kind;
  handshakes_ = {peers_.begin(), peers_.end()};
  handshakes_posted_ = false;
}

void Node::post_handshakes() {
  handshakes_posted_ = true;
  for (const NodeId peer : peers_) {
    if (handshake_ == Handshake::kConnect) {
      endpoint_->connect(peer, peer, addresses_.at(peer), bench_.host_now(id_));
    } else {
      endpoint_->disconnect(peer, peer, bench_.host_now(id_));
    }
  }
}

Deadline Node::step() {
  if (!handshakes_posted_) post_handshakes();
  traffic_.post_due(*endpoint_, bench_.host_now(id_));
  endpoint_->progress(bench_.host_now(id_));
  while (const std::optional<Completion> completion = endpoint_->next_completion()) {
    ++ledger_.completions;
    if (completion->id < Scoreboard::kFirstId) {
      finish_handshake(*completion);
    } else {
      finish_operation(*completion);
    }
  }
  return earlier(endpoint_->deadline(), traffic_.deadline());
}

void Node::finish_handshake(const Completion& completion) {
  const char* const verb = handshake_ == Handshake::kConnect ? "connect to" : "disconnect from";
  if (handshakes_.erase(static_cast<NodeId>(completion.id)) == 0) {
    throw CheckFailure("completion", fmt::format("node {} completed its {} node {} twice", id_,
                                                 verb, completion.id));
  }
  const bool excused = peers_may_be_unreachable_ && completion.status == Status::kUnreachable;
  if (completion.status != Status::kOk && !excused) {
    throw CheckFailure("connection", fmt::format("node {} could not {} node {}: {}", id_, verb,
                                                 completion.id, name_of(completion.status)));
  }
}

void Node::finish_operation(const Completion& completion) {
  const Instant now = bench_.host_now(id_);
  const Scoreboard::Finished finished = ledger_.scoreboard.finish(id_, completion);
  traffic_.on_finished(finished);
  ++ledger_.operations;
  // Disconnecting ends the receives whose sender was unreachable, which is no part of the traffic.
  if (handshake_ == Handshake::kConnect) {
    ledger_.last_completion = std::max(ledger_.last_completion, now);
  }
  for (const std::uint64_t word :
       {std::uint64_t{id_}, std::uint64_t{finished.message.stream}, finished.message.index,
        static_cast<std::uint64_t>(completion.status), completion.length_bytes,
        static_cast<std::uint64_t>(now.time_since_epoch().count())}) {
    ledger_.digest.add(word);
  }
}

std::vector<std::string> Node::awaited() const {
  std::vector<std::string> lines = ledger_.scoreboard.awaited(id_);
  for (const NodeId peer : handshakes_) {
    lines.push_back(fmt::format("node {} to {}", peer,
                                handshake_ == Handshake::kConnect ? "connect" : "disconnect"));
  }
  for (std::string& line : endpoint_->inspect().awaited()) lines.push_back(std::move(line));
  return lines;
}

}  // namespace hfisim
