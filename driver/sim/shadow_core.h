// A user register page that is plain shared memory, in front of any receive core. What the host has
// stored there is written to the core before each packet, and what a packet changed is read back
// before its RHF can land. Packets therefore pass through the core one at a time.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "hfisim/base/layout/tidflow.h"
#include "hfisim/base/probe.h"
#include "hfisim/model/logic/fifo.h"
#include "hfisim/model/logic/receive_core.h"

namespace hfisim {

class ShadowCore final : public ReceiveCore, private RetireSink {
 public:
  using MakeCore = std::function<std::unique_ptr<ReceiveCore>()>;

  /// The core is made when it is first needed, since most NICs of a run never are.
  explicit ShadowCore(MakeCore make_core, Probe* probe = nullptr)
      : make_core_(std::move(make_core)), probe_(probe) {}

  /// `page` is zeros, as the registers of a fresh context are, and stays until detach().
  void attach(std::uint32_t context, Bytes page);
  void detach() { page_ = {}; }

  /// Which headers have been delivered to the context.
  struct News {
    bool any = false;
    bool urgent = false;
  };
  /// Shows the header queue's tail, so call it only when all DMA writes have landed.
  News publish_tail();

  void submit(const Arrival& arrival, CoreClocks now) override;
  void submit(const RegisterAccess& access, CoreClocks now) override;
  std::optional<CoreClocks> advance(CoreClocks now, RetireSink& sink) override;

 private:
  enum class Stage { kIdle, kApplying, kInCore, kRetired, kReadingBack };
  struct Pending {
    RegisterAccess access;
    bool is_own = false;
  };

  void retire_packet(const Delivery& delivery) override;
  void retire_access(std::uint64_t read_value) override;
  void packet_stalled(bool for_eager_space) override { sink_->packet_stalled(for_eager_space); }

  /// Takes the oldest packet to its next stage. False if it has to wait.
  bool step(CoreClocks now);
  void apply_writes(CoreClocks now);
  void read_back(CoreClocks now);
  void finish_packet();
  void submit_own(std::uint32_t offset, std::optional<std::uint64_t> value, CoreClocks now);
  void publish(std::uint32_t offset, std::uint64_t value);
  [[nodiscard]] std::uint64_t& word(std::uint32_t offset) const;
  ReceiveCore& core();

  MakeCore make_core_;
  Probe* probe_;
  std::unique_ptr<ReceiveCore> core_;
  RetireSink* sink_ = nullptr;

  std::uint32_t context_ = 0;
  Bytes page_;
  // What the page holds unless the host has written to it.
  std::array<std::uint64_t, 2> heads_{};
  std::array<std::uint64_t, tidflow::kFlows> flows_{};
  std::uint64_t header_tail_ = 0;
  News news_;

  Stage stage_ = Stage::kIdle;
  Fifo<Arrival> packets_;
  Delivery delivery_;
  Fifo<Pending> accesses_;
  std::uint32_t own_accesses_ = 0;
  /// Of the kernel's accesses that retired after the packet, and must not be seen to pass it.
  Fifo<std::uint64_t> held_answers_;
};

}  // namespace hfisim
