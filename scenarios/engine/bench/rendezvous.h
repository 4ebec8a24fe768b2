// How the processes of one run keep in step: in rounds, where each offers a message and then learns
// everyone's.
#pragma once

#include <optional>
#include <vector>

#include "hfisim/scenarios/engine/input/value.h"

namespace hfisim {

class Rendezvous {
 public:
  virtual ~Rendezvous() = default;
  /// Both throw CheckFailure("peer") if another process has gone or has fallen silent.
  virtual void offer(Table message) = 0;
  /// The round's messages in node order, once all are in. It never blocks.
  [[nodiscard]] virtual std::optional<std::vector<Table>> collect() = 0;
};

/// For a process that has all the nodes.
class LoneRendezvous final : public Rendezvous {
 public:
  void offer(Table message) override { round_ = {std::move(message)}; }
  std::optional<std::vector<Table>> collect() override { return std::move(round_); }

 private:
  std::vector<Table> round_;
};

}  // namespace hfisim
