// An open device that has a context: Linux's hfi1 calls, carried out on a simulated NIC. It trusts
// no argument. Each call returns what the system call would, or an errno value, negated.
#pragma once

#include <cstdint>
#include <vector>

#include <sys/uio.h>

#include "hfisim/driver/sim/foreign_server.h"
#include "hfisim/scenarios/engine/exec/client_memory.h"

namespace hfisim::exec {

/// Of the interface that is offered.
[[nodiscard]] std::uint32_t interface_version();

class ContextFile {
 public:
  /// Opens the NIC.
  ContextFile(ForeignNic& nic, const AddressSpace& client);

  [[nodiscard]] ForeignNic& nic() const { return nic_; }
  [[nodiscard]] const HfiContextInfo& info() const { return info_; }

  [[nodiscard]] std::int64_t ioctl(std::uint32_t command, std::uint64_t argument);
  /// Returns the mapping's offset in shared_file().
  [[nodiscard]] std::int64_t mmap(std::uint64_t token, std::uint64_t length,
                                  std::uint64_t protection) const;
  [[nodiscard]] int shared_file() const { return pages_.file(); }
  [[nodiscard]] std::int64_t writev(std::uint64_t vectors, std::uint64_t count);

  /// As ForeignNic::publish(). Returns whether poll() should wake.
  [[nodiscard]] bool publish();

 private:
  enum Area {
    kCredits,
    kTail,
    kSdmaRing,
    kHeaders,
    kEager,
    kRegisters,
    kPioStart,
    kPioBody,
    kEvents,
    kStatus,
    kAreas
  };
  struct Extent {
    std::uint64_t offset = 0;
    std::uint64_t length_bytes = 0;
  };
  using Layout = std::array<Extent, kAreas>;

  [[nodiscard]] static Layout lay_out(const HfiConfig& config);
  [[nodiscard]] Bytes area(Area which) const;

  [[nodiscard]] std::int64_t describe_context(std::uint64_t argument) const;
  [[nodiscard]] std::int64_t describe_mappings(std::uint64_t argument) const;
  [[nodiscard]] std::int64_t update_tids(std::uint64_t argument);
  [[nodiscard]] std::int64_t free_tids(std::uint64_t argument);
  [[nodiscard]] std::int64_t submit(std::span<const iovec> vectors);

  ForeignNic& nic_;
  const AddressSpace& client_;
  Layout layout_;
  SharedPages pages_;
  HfiContextInfo info_;
  bool wakes_only_if_urgent_ = false;
  /// Copies of the SDMA requests in flight. They outlive their sender, as pinned pages would.
  std::vector<std::vector<std::uint8_t>> requests_;
  std::uint64_t request_bytes_ = 0;
};

}  // namespace hfisim::exec
