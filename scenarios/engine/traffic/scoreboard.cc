#include "hfisim/scenarios/engine/traffic/scoreboard.h"

#include <utility>

namespace hfisim {

Scoreboard::Scoreboard(const std::vector<Stream>& streams, std::uint64_t seed,
                       std::function<bool(NodeId)> runs_here)
    : streams_(streams),
      open_(streams),
      messages_(streams, seed, open_, runs_here),
      one_sided_(streams, seed, open_),
      active_(streams, seed, open_, std::move(runs_here)) {}

Finished Scoreboard::finish(NodeId node, const Completion& completion) {
  if (completion.id == kRemoteWrite) return one_sided_.finish_remote_write(node, completion);
  OpenOperation& operation = open_.find(node, completion);
  const Operation op = streams_[operation.message.stream].entry.op;
  if (is_one_sided(op)) {
    one_sided_.finish(operation, completion);
  } else if (op == Operation::kActive) {
    active_.finish(operation, completion);
  } else if (operation.is_send) {
    messages_.finish_send(operation, completion);
  } else {
    messages_.finish_receive(operation, completion);
  }
  open_.close(operation);
  return {operation.message, operation.is_send ? Finished::Kind::kSend : Finished::Kind::kReceive,
          completion.status == Status::kCancelled};
}

void Scoreboard::judge_drained() {
  messages_.judge_shared_receives();
  one_sided_.judge_targets();
}

void Scoreboard::check_idle_buffers() {
  messages_.check_idle_buffers();
  one_sided_.judge_targets();
}

std::uint64_t Scoreboard::bytes_verified() const {
  return messages_.bytes_verified() + one_sided_.bytes_verified() + active_.bytes_verified();
}

}  // namespace hfisim
