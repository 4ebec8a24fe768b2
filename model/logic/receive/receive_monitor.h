// Samples the receive side's coverage. It sees only what goes into a ReceiveCore and what comes
// out, so it serves RTL as well. Unless the run collects coverage, it keeps nothing.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "hfisim/base/events.h"
#include "hfisim/base/layout/tidflow.h"
#include "hfisim/model/logic/fifo.h"
#include "hfisim/model/logic/receive_core.h"

namespace hfisim {

class ReceiveMonitor {
 public:
  explicit ReceiveMonitor(EventSink& events) : events_(events) {}

  /// An access counts from when it retires, since packets may pass it.
  void access_submitted(const RegisterAccess& access) {
    if (is_on()) accesses_.push(access);
  }
  void access_retired() {
    if (is_on() && !accesses_.empty()) follow(accesses_.pop());
  }
  /// For logic that takes no time.
  void access_made(const RegisterAccess& access) {
    if (is_on()) follow(access);
  }
  void packet_retired(const Arrival& arrival, const Delivery& delivery) {
    if (is_on()) sample(arrival, delivery);
  }
  void packet_stalled(bool for_eager_space) const;

 private:
  struct Flow {
    std::uint64_t written = 0;
    bool is_stuck = false;
    bool was_read = false;   ///< since it was written
    bool was_raced = false;  ///< a packet has met it since that read
  };
  struct Context {
    std::uint64_t control = 0;
    std::array<Flow, tidflow::kFlows> flows;
    BusAddress last_rhf_address = 0;
    std::uint32_t last_rcv_seq = 0;
    std::uint64_t last_eager_index = 0;
    // Each has dropped a packet, and its head has not been written since.
    bool queue_is_full = false;
    bool ring_is_full = false;
  };

  [[nodiscard]] bool is_on() const { return events_.coverage != nullptr; }
  void follow(const RegisterAccess& access);
  void follow_tidflow(Flow& flow, const RegisterAccess& access) const;
  void sample(const Arrival& arrival, const Delivery& delivery);
  void sample_entry(Context& context, const Delivery& delivery);
  void sample_flags(std::uint64_t flags, bool is_diverted) const;
  void sample_eager(Context& context, const Delivery& delivery) const;
  void sample_expected(Context& context, const Arrival& arrival, const Delivery& delivery) const;

  EventSink& events_;
  Fifo<RegisterAccess> accesses_;
  std::vector<Context> contexts_;  ///< up to the highest whose control was written
};

}  // namespace hfisim
