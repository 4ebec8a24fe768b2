// How full an HFI's queues are, worked out from the writes that cross its bus. So it is the same
// for the model, the RTL and the software HFI, and costs them nothing when off.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <utility>

#include "hfisim/base/probe.h"

namespace hfisim {

class HfiLevels {
 public:
  using Report = std::function<void(Gauge gauge, std::uint32_t context, std::uint64_t value,
                                    std::uint64_t capacity)>;

  explicit HfiLevels(Report report) : report_(std::move(report)) {}

  void on_register(std::uint32_t address, std::uint64_t value);
  void on_pio(std::uint32_t address, std::size_t bytes);
  void on_announcement(BusAddress address, std::uint64_t word);
  void on_entry(std::uint32_t context, std::uint64_t flags);

 private:
  /// One place always stays empty.
  struct Ring {
    std::uint64_t size = 0;
    std::uint64_t head = 0;
    std::uint64_t tail = 0;
  };
  struct Context {
    Ring headers;
    std::uint64_t entry_dwords = 1;
    Ring eager;
    std::uint64_t pio_blocks = 0;
    std::uint64_t written_bytes = 0;
    std::uint64_t credit_word = 0;
  };

  void on_kernel_register(std::uint32_t context, std::uint32_t offset, std::uint64_t value);
  void on_user_register(std::uint32_t context, std::uint32_t offset, std::uint64_t value);
  void on_send_register(std::uint32_t context, std::uint32_t offset, std::uint64_t value);
  void report_rings(std::uint32_t context);
  void report_credits(std::uint32_t context);

  Report report_;
  std::map<std::uint32_t, Context> contexts_;
  std::map<BusAddress, std::uint32_t> context_by_credit_address_;
};

}  // namespace hfisim
