// All that the HFI's receive side decides, with no notion of time: hfi-hardware.md 1 to 5, as
// completed by receive-core.md. Every header, link status, address and value has a defined result.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "hfisim/model/logic/receive/rcv_array.h"
#include "hfisim/model/logic/receive/receive_context.h"
#include "hfisim/model/logic/receive_core.h"

namespace hfisim {

/// Nothing has changed. Offer the packet again after a register write.
struct Stall {
  bool for_eager_space = false;
  friend bool operator==(const Stall&, const Stall&) = default;
};

/// Starts in the reset state. Only a register write can allocate memory.
class ReceiveLogic {
 public:
  /// `address` is a chip offset.
  [[nodiscard]] std::uint64_t read(std::uint32_t address) const;
  void write(std::uint32_t address, std::uint64_t value);

  [[nodiscard]] std::variant<Delivery, Stall> receive(const Arrival& arrival);

 private:
  using Result = std::variant<Delivery, Stall>;

  /// Null if the context is absent or disabled.
  rx::Context* enabled_context(std::uint32_t number);
  Result divert_to_kernel(const Arrival& arrival, rhf::Type type, std::uint32_t error);
  Result receive_eager(rx::Context& context, const Arrival& arrival);
  Result receive_expected(rx::Context& context, const Arrival& arrival);

  std::uint64_t options_ = 0;
  rx::RcvArray rcv_array_;
  std::vector<rx::Context> contexts_;  ///< up to the highest that was ever written
};

}  // namespace hfisim
