#include "hfisim/driver/sim/sim_nic.h"

#include <utility>

namespace hfisim {

SimNic::SimNic(const sc_core::sc_module_name& name, std::uint32_t number, const HfiTiming& timing,
               std::unique_ptr<ReceiveCore> core, PacketPool& packets, EventSink& events)
    : sc_module(name),
      number_(number),
      events_(events),
      core_(std::move(core)),
      memory_("memory", map_),
      bus_("bus", timing.bus),
      hfi_("hfi", *core_, packets, events,
           {.number = number,
            .timing = timing,
            .dma = Blocking::kNever,
            .on_announcement = [this](BusAddress address) { kernel_->on_announcement(address); }}) {
  bus_.socket.bind(hfi_.registers);
  hfi_.dma.bind(memory_.socket);
}

SimNic::SimNic(const sc_core::sc_module_name& name, std::uint32_t number, const HfiConfig& config,
               const HfiTiming& timing, std::unique_ptr<ReceiveCore> core, PacketPool& packets,
               EventSink& events)
    : SimNic(name, number, timing, std::move(core), packets, events) {
  load_driver(config);
}

void SimNic::load_driver(const HfiConfig& config) {
  kernel_.emplace(static_cast<Chip&>(*this), map_, config, number_ + 1, events_,
                  [this](std::uint32_t context) { processes_[context - 1]->wake(); });
}

UserContext& SimNic::open_context(SimProcess& process, Bytes memory) {
  processes_.push_back(&process);
  return kernel_->open_context(memory);
}

}  // namespace hfisim
