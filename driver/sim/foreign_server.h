// A server whose one node is another process of this machine. The NIC and the kernel driver are
// those of every other run. The process reaches them through shared memory, and through these
// calls, which are made between runs of the cluster and take no simulated CPU time.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "hfisim/driver/api/hfi_port.h"
#include "hfisim/driver/kernel/hfi_config.h"
#include "hfisim/driver/sim/shadow_core.h"
#include "hfisim/driver/sim/sim_cluster.h"

namespace hfisim {

/// What a node's process shares with its NIC. All of it stays until ForeignNic::release().
struct ForeignMemory {
  Bytes context;  ///< as for KernelDriver::open_context()
  Bytes registers;
  Bytes pio_start;
  Bytes pio_body;
  /// Writes to the process's own pages, at an address that only means something there.
  std::function<void(std::uintptr_t address, ConstBytes bytes)> write_pinned;
};

class ForeignNic {
 public:
  [[nodiscard]] virtual const HfiConfig& config() const = 0;

  /// Loads the driver, and opens the only context that this NIC will ever have.
  virtual const HfiContextInfo& open(ForeignMemory memory) = 0;
  /// Sends what the process has left in its PIO windows, and then as KernelDriver::close_context().
  virtual void close() = 0;
  /// As KernelDriver::release_context().
  [[nodiscard]] virtual bool release() = 0;

  /// Passes on what has been written to the PIO windows. False if nothing has.
  virtual bool forward_pio() = 0;
  /// Call it after each run of the cluster.
  virtual ShadowCore::News publish() = 0;

  // As in HfiPort. `pages` is in the process, and `vectors` are not.
  [[nodiscard]] virtual TidUpdate update_tids(Bytes pages, std::span<std::uint32_t> tidinfo) = 0;
  [[nodiscard]] virtual int free_tids(std::span<const std::uint32_t> tidinfo) = 0;
  [[nodiscard]] virtual int submit_sdma(std::span<const ConstBytes> vectors) = 0;
  [[nodiscard]] virtual std::uint32_t requests_in_flight() const = 0;

  virtual void return_credits() = 0;
  /// False if the send context is not halted.
  [[nodiscard]] virtual bool reset_pio() = 0;

 protected:
  ~ForeignNic() = default;
};

/// Makes each server of the cluster such a one, and lists their NICs in `nics`. `settle` runs the
/// cluster until nothing is left to happen.
void use_foreign_servers(SimHooks& hooks, std::function<HfiConfig(std::uint32_t nic)> config_of,
                         std::function<void()> settle, std::vector<ForeignNic*>& nics);

}  // namespace hfisim
