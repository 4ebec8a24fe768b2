// One HFI in its server: the module, the bus and memory on either side of it, and its kernel
// driver.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "hfisim/driver/kernel/kernel_driver.h"
#include "hfisim/driver/sim/host_memory.h"
#include "hfisim/driver/sim/sim_config.h"
#include "hfisim/model/systemc/hfi_module.h"
#include "hfisim/model/systemc/host_bus.h"

namespace hfisim {

/// A process, as the kernel sees it.
class SimProcess {
 public:
  virtual ~SimProcess() = default;
  virtual void wake() = 0;
  /// Reads a register on the process's own CPU, which waits for the answer.
  virtual std::uint64_t read_chip(std::uint32_t address) = 0;
};

class SimNic : public sc_core::sc_module, private Chip {
 public:
  /// A NIC whose driver is not loaded yet, which drops whatever reaches it.
  SimNic(const sc_core::sc_module_name& name, std::uint32_t number, const HfiTiming& timing,
         std::unique_ptr<ReceiveCore> core, PacketPool& packets, EventSink& events);
  SimNic(const sc_core::sc_module_name& name, std::uint32_t number, const HfiConfig& config,
         const HfiTiming& timing, std::unique_ptr<ReceiveCore> core, PacketPool& packets,
         EventSink& events);

  void load_driver(const HfiConfig& config);
  UserContext& open_context(SimProcess& process, Bytes memory);
  /// Call it at the start of a system call that may read a register, with no wait in between.
  void enter_kernel(SimProcess& caller) { caller_ = &caller; }

  [[nodiscard]] KernelDriver& kernel() { return *kernel_; }
  [[nodiscard]] HostMemory& memory() { return memory_; }
  [[nodiscard]] HfiModule& hfi() { return hfi_; }
  [[nodiscard]] HostBus& bus() { return bus_; }

 private:
  void write(std::uint32_t address, std::uint64_t value) override { bus_.write(address, value); }
  std::uint64_t read(std::uint32_t address) override { return caller_->read_chip(address); }

  std::uint32_t number_;
  EventSink& events_;
  std::unique_ptr<ReceiveCore> core_;
  BusMap map_;
  HostMemory memory_;
  HostBus bus_;
  HfiModule hfi_;
  std::optional<KernelDriver> kernel_;
  std::vector<SimProcess*> processes_;  ///< by context, less one
  SimProcess* caller_ = nullptr;
};

}  // namespace hfisim
