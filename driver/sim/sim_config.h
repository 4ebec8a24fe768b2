// The timing of a simulated cluster: a scenario's [timing] and [switch] tables.
#pragma once

#include <chrono>
#include <cstdint>

#include "hfisim/base/settings.h"
#include "hfisim/model/logic/receive/model_receive_core.h"
#include "hfisim/model/systemc/timing.h"

namespace hfisim {

/// What a simulated CPU charges. On the HFI every protocol pays the costs that were fitted to PSM.
/// docs/keys.md says which defaults are fitted, and docs/accuracy.md how.
struct HostCosts {
  Duration post = std::chrono::nanoseconds{128};
  Duration poll = std::chrono::nanoseconds{20};
  Duration receive = std::chrono::nanoseconds{107};
  Duration send = std::chrono::nanoseconds{80};
  Duration match = std::chrono::nanoseconds{43};
  std::uint64_t copy_bits_per_second = 99 * kGigabit;
  std::uint64_t pio_bits_per_second = 95 * kGigabit;
  Duration system_call = std::chrono::nanoseconds{400};
  Duration tid_page = std::chrono::nanoseconds{30};
  Duration sdma_packet = std::chrono::nanoseconds{50};
  Duration context_lock = std::chrono::nanoseconds{40};
};

struct SimConfig {
  HostCosts host;
  HfiTiming nic;
  UsnicTiming usnic;
  SwitchConfig fabric;
  /// Of the model's receive core. One that is given from outside keeps its own time.
  ReceiveCoreTiming receive;
};

void declare_timing(Settings& keys, SimConfig& config);
void declare_switch(Settings& keys, SimConfig& config);

/// 10 Gb/s Ethernet, with delays that add up to the published latency.
[[nodiscard]] SimConfig default_usnic_sim_config();
void declare_usnic_timing(Settings& keys, SimConfig& config);
void declare_usnic_switch(Settings& keys, SimConfig& config);

}  // namespace hfisim
