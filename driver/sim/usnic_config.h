// How each usNIC's queue pairs are set up: a scenario's [nic] table.
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/base/settings.h"
#include "hfisim/driver/sim/sim_config.h"
#include "hfisim/driver/usnic/usnic_geometry.h"

namespace hfisim {

struct UsnicConfig {
  std::uint32_t nodes_per_nic = 1;
  std::uint32_t mtu_bytes = 1500;
  std::uint32_t work_queue_entries = 1024;
  std::uint32_t receive_queue_entries = 1024;
  std::optional<std::uint32_t> completion_queue_entries;
  std::optional<std::uint32_t> receive_buffer_bytes;
};

void declare(Settings& keys, UsnicConfig& config);

/// Checks what no single key's range can. Throws InputError, starting "nic.<key> = <value>: ".
void validate(const UsnicConfig& config, std::uint32_t nodes);

/// With the defaults worked out.
[[nodiscard]] UsnicGeometry geometry(const UsnicConfig& config);

/// The memory of one queue pair. Only the pages that a run uses are ever touched.
[[nodiscard]] std::uint64_t mapped_bytes(const UsnicConfig& config);

}  // namespace hfisim
