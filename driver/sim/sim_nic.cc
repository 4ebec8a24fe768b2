#include "hfisim/driver/sim/sim_nic.h"

#include <utility>

namespace hfisim {

SimNic::SimNic(const sc_core::sc_module_name& name, std::uint32_t number, const HfiConfig& config,
               const HfiTiming& timing, std::unique_ptr<ReceiveCore> core, PacketPool& packets,
               EventSink& events)
    : sc_module(name),
      core_(std::move(core)),
      memory_("memory", map_),
      bus_("bus", timing.bus),
      hfi_("hfi", *core_, packets, events,
           {.number = number,
            .timing = timing,
            .dma = Blocking::kNever,
            .on_announcement = [this](BusAddress address) { kernel_.on_announcement(address); }}),
      kernel_(*this, map_, config, number + 1, events,
              [this](std::uint32_t context) { processes_[context - 1]->wake(); }) {
  bus_.socket.bind(hfi_.registers);
  hfi_.dma.bind(memory_.socket);
}

UserContext& SimNic::open_context(SimProcess& process, Bytes memory) {
  processes_.push_back(&process);
  return kernel_.open_context(memory);
}

}  // namespace hfisim
