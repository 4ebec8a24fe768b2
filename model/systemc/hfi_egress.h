// Adds time to the send logic. Senders take the link in the order in which their packets became
// ready, and each SDMA engine reads one packet ahead.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <vector>

#include "hfisim/base/probe.h"
#include "hfisim/model/logic/send/send_logic.h"
#include "hfisim/model/systemc/link.h"

namespace hfisim {

struct EgressCounters {
  std::uint64_t waits = 0;
  CoreClocks waited{0};

  [[nodiscard]] NamedValues values() const;
};

class HfiEgress {
 public:
  /// `reads` says whether the logic's reads of host memory may block.
  HfiEgress(SendLogic& logic, const HfiTiming& timing, Blocking reads, Probe* probe);

  void connect(LinkEnd& link) { link_ = &link; }
  /// Call it after each write that reached this sender.
  void notice(std::uint32_t sender);
  void on_clear_to_send() { timer_.ring_by(clock_now()); }
  void set_stalled(std::uint32_t sender, bool stalled);

  [[nodiscard]] const EgressCounters& counters() const { return counters_; }

 private:
  struct Turn {
    CoreClocks at{0};
    std::uint32_t sender = 0;
    friend auto operator<=>(const Turn&, const Turn&) = default;
  };
  struct Sender {
    bool is_busy = false;  ///< starting or ready
    bool is_stalled = false;
    CoreClocks not_before{0};
  };

  [[nodiscard]] const Packet* packet_to_send(std::uint32_t sender);
  void pump();
  void prepare(std::uint32_t sender);
  /// False if nothing more can happen now.
  bool launch_next();
  bool link_takes(std::size_t bytes, CoreClocks now);

  SendLogic& logic_;
  Probe* probe_;
  LinkEnd* link_ = nullptr;
  CoreClocks sdma_start_;
  Serialiser dma_reads_;
  std::array<Sender, reg::kSenders> senders_{};
  Fifo<Turn> starting_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> ready_;
  CoreClocks wire_free_at_{0};
  std::optional<CoreClocks> waiting_since_;
  EgressCounters counters_;
  SimTimer timer_;
};

}  // namespace hfisim
