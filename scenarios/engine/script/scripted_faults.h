// Asks a script what to do to each packet, and turns its answers into ordinary rules, so that the
// scenario repeats the run without it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "hfisim/scenarios/engine/faults/script.h"

namespace hfisim {

class ScriptedFaults final : public Script {
 public:
  /// Answers with [[fault]] tables that select nothing.
  using Ask = std::function<std::vector<Table>(const SeenPacket&)>;

  /// `selection` says which packets to ask about. Throws InputError, as act() does.
  ScriptedFaults(Scenario& scenario, const Table& selection, Ask ask);

  [[nodiscard]] bool look(const SeenPacket& seen) override;
  void act(const SeenPacket& seen, std::vector<std::size_t>& firing) override;

  /// The rules that it has appended, by their places, as a file would hold them.
  [[nodiscard]] std::map<std::size_t, Table> tables() const;

 private:
  /// The source, destination and opcode that a recorded rule names.
  using Kind = std::tuple<NodeId, NodeId, std::optional<std::size_t>>;
  struct Record {
    /// Packets by their header and payload bytes, since a rule passes over those too short for it.
    std::map<std::pair<std::size_t, std::size_t>, std::uint64_t> packets;
    std::vector<std::size_t> rules;
  };

  [[nodiscard]] bool is_connection(const SeenPacket& seen) const;
  [[nodiscard]] FaultRule read_answer(const Table& answer, const SeenPacket& seen) const;
  [[nodiscard]] std::size_t rule_for(const Table& answer, const SeenPacket& seen, Record& record,
                                     const std::vector<std::size_t>& firing);

  Scenario& scenario_;
  const PacketDecoder& decoder_;
  PacketSelection selection_;
  Ask ask_;
  std::map<Kind, Record> records_;
  std::map<std::size_t, Table> answers_;  ///< by rule
};

}  // namespace hfisim
