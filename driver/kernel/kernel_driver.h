// The hfi1 kernel driver's part, for one NIC. It takes no time and reaches the NIC only through
// Chip and the bus map, so every backend that has an HFI of its own making can share it.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "hfisim/base/events.h"
#include "hfisim/base/layout/send_registers.h"
#include "hfisim/driver/kernel/error_context.h"
#include "hfisim/driver/kernel/sdma_queue.h"
#include "hfisim/driver/kernel/user_context.h"

namespace hfisim {

class KernelDriver {
 public:
  /// Chosen. The real driver derives it from the user id, so one job's processes share it.
  static constexpr std::uint32_t kJobKey = 0x1234;

  /// Hears that the NIC or the kernel has written to a user context's mappings.
  using Waker = std::function<void(std::uint32_t context)>;

  /// Sets the chip up, with context 0. `config` has passed validate().
  KernelDriver(Chip& chip, BusMap& bus, HfiConfig config, std::uint32_t lid, EventSink& events,
               Waker wake);

  /// Opens the next context, counting from 1. `memory` is mapped_bytes() of zeros, starts on a page
  /// boundary, and outlives the driver.
  UserContext& open_context(Bytes memory);

  /// Stops a context's receiving and its PIO, and returns once the NIC has. Its number is not used
  /// again. SDMA requests that were accepted still go out.
  void close_context(const UserContext& context);
  /// Unmaps a closed context's memory and pinned pages. False while it has SDMA requests left.
  [[nodiscard]] bool release_context(const UserContext& context);

  /// As HfiPort::submit_sdma().
  [[nodiscard]] int submit_sdma(UserContext& context, std::span<const ConstBytes> vectors);

  /// The interrupt: call it when an RHF, a tail, a credit word or an engine's head has landed.
  void on_announcement(BusAddress address);
  /// Every context is woken when the link returns, since it may have a request to submit again.
  void set_link_up(bool up);

  [[nodiscard]] const KernelCounters& counters() const { return errors_.counters(); }
  /// What the driver holds for a context, such as "2 TID entries".
  [[nodiscard]] static std::vector<std::string> held(const UserContext& context);

 private:
  SdmaQueue& queue_for(const UserContext& context, std::uint32_t dlid);
  void finish_jobs(SdmaQueue& queue);

  Chip& chip_;
  BusMap& bus_;
  HfiConfig config_;
  std::uint32_t lid_;
  EventSink& events_;
  Waker wake_;
  bool link_is_up_ = true;
  ErrorContext errors_;
  std::vector<std::unique_ptr<UserContext>> contexts_;            ///< by number, less one
  std::array<std::unique_ptr<SdmaQueue>, reg::kEngines> queues_;  ///< made on first use
  std::vector<std::unique_ptr<SdmaJob>> jobs_;
  std::vector<SdmaJob*> idle_jobs_;
};

}  // namespace hfisim
