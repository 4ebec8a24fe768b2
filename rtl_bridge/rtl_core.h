// Drives the ports of docs/spec/receive-ports.md, a cycle at a time and only while there is work.
// What crosses them goes to Lockstep, which judges it.
#pragma once

#include <exception>
#include <memory>
#include <optional>

#include "hfisim/rtl_bridge/lockstep/lockstep.h"
#include "hfisim/rtl_bridge/rtl_bench.h"
#include "hfisim/rtl_bridge/throttle.h"

namespace hfisim {

class RtlCore final : public ReceiveCore {
 public:
  RtlCore(std::shared_ptr<RtlBench> bench, const RtlCoreOptions& options);
  RtlCore(const RtlCore&) = delete;
  RtlCore& operator=(const RtlCore&) = delete;
  ~RtlCore() override;

  void submit(const Arrival& arrival, CoreClocks now) override;
  void submit(const RegisterAccess& access, CoreClocks now) override;
  /// Runs the cycles that end by `now`. A core that has failed throws the same again.
  std::optional<CoreClocks> advance(CoreClocks now, RetireSink& sink) override;

 private:
  template <class Item>
  struct Queued {
    Item item;
    CoreClocks since;
  };

  void reset();
  void start_clock(CoreClocks now);
  void evaluate(std::uint64_t time_ps, bool with_assertions = true);
  void throw_if_rtl_stopped() const;

  void run_cycle(RetireSink& sink);
  void lower_clock();
  void offer_beat();
  void offer_request();
  void scramble_beat();
  void scramble_request();

  /// Each says whether anything was transferred.
  bool sample_inputs();
  bool sample_outputs();
  template <class Item, class Read>
  bool sample(const char* stream, bool valid, bool ready, std::optional<Item>& held, Read read);
  [[nodiscard]] bool waits_for_host() const;
  [[nodiscard]] bool is_idle();
  /// The outputs that may depend on no input.
  [[nodiscard]] std::uint32_t status_pins() const;

  std::shared_ptr<RtlBench> bench_;
  std::uint32_t nic_;
  RandomStream junk_;
  Throttle throttle_;
  HfisimRtlPins pins_{};
  HfisimRtlCore* rtl_;
  HfisimRtlPacketIds& ids_;
  Lockstep lockstep_;

  Fifo<Queued<Arrival>> packets_;  ///< until their last beat is taken
  Fifo<Queued<RegisterAccess>> requests_;
  std::uint64_t packets_without_id_ = 0;
  std::uint32_t beat_ = 0;
  bool beat_is_waiting_ = false;
  bool request_is_waiting_ = false;
  // What was valid but not taken in the cycle before.
  std::optional<std::uint64_t> held_response_;
  std::optional<PayloadWrite> held_piece_;
  std::optional<QueueEntry> held_entry_;
  std::optional<TailWrite> held_tail_;
  std::optional<std::uint32_t> status_after_edge_;

  CoreClocks cycle_{0};  ///< the one that is running, or is next
  bool is_running_ = false;
  std::uint32_t quiet_cycles_ = 0;
  const char* rtl_stopped_ = nullptr;
  std::exception_ptr failure_;
};

}  // namespace hfisim
