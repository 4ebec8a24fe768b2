// Turns what one NIC says into facts about packets and nodes.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "hfisim/scenarios/engine/trace/hfi_levels.h"
#include "hfisim/scenarios/engine/trace/tracer.h"

namespace hfisim {

class Tracer::NicProbe final : public Probe {
 public:
  NicProbe(Tracer& tracer, std::uint32_t nic, bool is_carrier);

  void woke(std::uint32_t sender) override { ready_since_[sender] = now(); }
  void launched(const Packet* packet, std::uint32_t sender, Duration takes) override;

  void arrived() override { arrivals_.push_back(now()); }
  void begin_receive(ConstBytes packet, const Provenance& origin) override;
  void queued(std::uint32_t context, std::uint64_t rhf) override;
  void end_receive(Reception reception, Duration takes) override;
  void lost(ConstBytes packet, const Provenance& origin, bool is_explained) override;

  void register_written(std::uint32_t address, std::uint64_t value) override {
    levels_.on_register(address, value);
  }
  void pio_written(std::uint32_t address, std::size_t bytes) override {
    levels_.on_pio(address, bytes);
  }
  void announced(BusAddress address, std::uint64_t word) override {
    levels_.on_announcement(address, word);
  }
  void level(Gauge gauge, std::uint32_t slot, std::uint64_t value, std::uint64_t capacity) override;

  void called(std::uint32_t context, std::uint32_t subcontext, std::string_view name,
              Duration began_ago, Duration ends_in) override;

 private:
  [[nodiscard]] Instant now() const { return tracer_.site_.now(); }
  /// Under `hfisim exec` the model's delays are not on the run's clock.
  [[nodiscard]] Instant after(Duration simulated) const {
    return tracer_.setup_.is_wall_time ? now() : now() + simulated;
  }
  [[nodiscard]] bool has(NodeId node) const { return scenario_.nic_of(node) == nic_; }
  /// All but the outcome.
  [[nodiscard]] TracedArrival identify(ConstBytes packet, Provenance origin);

  Tracer& tracer_;
  const Scenario& scenario_;
  std::uint32_t nic_;
  NodeId first_node_;
  bool is_carrier_;
  HfiLevels levels_;
  std::map<std::uint32_t, Instant> ready_since_;  ///< by sender
  std::deque<Instant> arrivals_;                  ///< of the packets in the NIC
  TracedArrival in_hand_;
  std::vector<std::uint8_t> contents_;  ///< of that one, whose own bytes the NIC may overwrite
};

}  // namespace hfisim
