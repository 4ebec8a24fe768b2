// One queue pair of a usNIC, as the kernel hands it to a process: memory that the NIC can reach,
// its registers, and a filter that is already installed. Completions come only through the memory.
#pragma once

#include <cstdint>

#include "hfisim/base/layout/ethernet.h"
#include "hfisim/driver/api/work.h"
#include "hfisim/driver/usnic/usnic_geometry.h"

namespace hfisim {

struct UsnicPortInfo {
  ethernet::Address address;
  /// The number of its work and receive queues. Its completion queues are 2n and 2n + 1.
  std::uint32_t queue_pair = 0;
  UsnicGeometry geometry;
  Bytes memory;  ///< zeros at first, and as large as the geometry asks
  BusAddress bus_address = 0;
};

class UsnicPort {
 public:
  virtual ~UsnicPort() = default;

  [[nodiscard]] virtual const UsnicPortInfo& info() const = 0;
  /// Takes effect after every earlier store to memory (VIC-1).
  virtual void write_register(std::uint32_t address, std::uint64_t value) = 0;
  /// Lets the NIC read these bytes, of which there is at least one, until they are unmapped.
  [[nodiscard]] virtual BusAddress map(ConstBytes bytes) = 0;
  virtual void unmap(BusAddress address) = 0;

  // As in HfiPort.
  virtual void spend(Work /*kind*/, std::size_t /*bytes*/) {}
  virtual void before_poll() {}
};

}  // namespace hfisim
