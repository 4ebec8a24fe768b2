// The model's ReceiveCore: ReceiveLogic behind a pipeline of fixed depth. A packet or register
// access takes effect whole, at the clock in which it retires.
#pragma once

#include <optional>

#include "hfisim/model/logic/fifo.h"
#include "hfisim/model/logic/receive/receive_logic.h"
#include "hfisim/model/logic/receive_core.h"

namespace hfisim {

/// The defaults are measured on hfisim's RTL, not on the chip, and a test holds them to it.
/// The two latencies are one cycle more than the RTL's, since the NIC acts at the end of the cycle
/// of retirement.
struct ReceiveCoreTiming {
  /// From a packet's submission to its retirement.
  CoreClocks depth{8};
  /// The least gap between two packets.
  CoreClocks interval{4};
  /// From a register access's submission to its retirement.
  CoreClocks access{5};
};

class ModelReceiveCore : public ReceiveCore {
 public:
  explicit ModelReceiveCore(ReceiveCoreTiming timing = {}) : timing_(timing) {}

  void submit(const Arrival& arrival, CoreClocks now) override;
  void submit(const RegisterAccess& access, CoreClocks now) override;
  /// Of a packet and an access that are due in one clock, the packet goes first.
  std::optional<CoreClocks> advance(CoreClocks now, RetireSink& sink) override;

 private:
  static constexpr CoreClocks kNever = CoreClocks::max();

  template <class Work>
  struct Timed {
    Work work;
    CoreClocks due;
  };

  [[nodiscard]] CoreClocks packet_due();
  void offer_packet(CoreClocks at, RetireSink& sink);
  void retire_access(RetireSink& sink);

  ReceiveCoreTiming timing_;
  ReceiveLogic logic_;
  Fifo<Timed<Arrival>> packets_;
  Fifo<Timed<RegisterAccess>> accesses_;
  /// No packet retires before this. kNever means not before a register write.
  CoreClocks next_slot_{0};
  /// What the sink last heard that the oldest packet waits for.
  std::optional<Stall> reported_stall_;
};

}  // namespace hfisim
