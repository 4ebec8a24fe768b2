#include <algorithm>
#include <utility>

#include "hfisim/scenarios/engine/devices/pumped_nic.h"

namespace hfisim {
namespace {

class EmulatedHfi final : public PumpedNic {
 public:
  EmulatedHfi(const Scenario& scenario, std::uint32_t nic, DatagramDriver& port, SoftHooks hooks)
      : hfi_(nic,
             std::min(scenario.nodes_per_nic(), scenario.nodes - nic * scenario.nodes_per_nic()),
             scenario.of_nic(nic).hfi, port, hooks) {}

  Attachment attachment(std::uint32_t index) override { return {.hfi = &hfi_.port(index)}; }
  void add_peer_nic(std::uint32_t nic, ConstBytes address) override { hfi_.add_peer(nic, address); }

  bool pump(Instant now) override { return hfi_.pump(now); }
  [[nodiscard]] Deadline deadline() const override { return hfi_.deadline(); }
  [[nodiscard]] bool idle() const override { return hfi_.idle(); }

  void set_stalled(std::uint32_t index, StallUnit unit, bool stalled) override {
    hfi_.set_stalled(index, unit, stalled);
  }
  void set_link_down(bool down) override { hfi_.set_link_down(down); }
  void halt_send_context(std::uint32_t index) override { hfi_.halt_send_context(index); }
  void insert(PacketPtr packet, std::optional<std::uint32_t> nic) override {
    if (nic) return hfi_.insert(std::move(packet), *nic);
    hfi_.insert(std::move(packet));
  }

  [[nodiscard]] NamedValues counters() const override { return hfi_.counters(); }
  [[nodiscard]] std::vector<std::string> held(std::uint32_t index) const override {
    return hfi_.held(index);
  }

 private:
  SoftHfi hfi_;
};

}  // namespace

std::unique_ptr<PumpedNic> make_emulated_hfi(const Scenario& scenario, std::uint32_t nic,
                                             DatagramDriver& port, SoftHooks hooks) {
  return std::make_unique<EmulatedHfi>(scenario, nic, port, hooks);
}

std::vector<std::string> software_hfi_functions() {
  return {"PIO",      "SDMA",          "link credits",       "header queue", "eager buffers",
          "RcvArray", "tidflow table", "header suppression", "RHF errors"};
}

}  // namespace hfisim
