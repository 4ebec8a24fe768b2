// An HFI that takes no time, with its kernel driver: the logic of the model, joined straight to
// host memory. Whoever owns it brings packets in and takes them out.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "hfisim/driver/kernel/kernel_driver.h"
#include "hfisim/model/logic/receive/receive_counters.h"
#include "hfisim/model/logic/receive/receive_logic.h"
#include "hfisim/model/logic/receive/receive_monitor.h"
#include "hfisim/model/logic/send/send_logic.h"

namespace hfisim::soft {

class SoftChip final : public Chip, private SendMemory {
 public:
  SoftChip(std::uint32_t nic, const HfiConfig& config, PacketPool& pool, EventSink& events);

  void write(std::uint32_t address, std::uint64_t value) override;
  std::uint64_t read(std::uint32_t address) override;
  void write_pio(std::uint32_t address, ConstBytes bytes);

  /// Every sender that has work, and perhaps some that no longer have.
  [[nodiscard]] const std::vector<std::uint32_t>& senders() const { return senders_; }
  void forget_idle_senders();
  /// The sender's next packet, which is null if it has none or the send checks refused it.
  [[nodiscard]] Outgoing take_packet(std::uint32_t sender);
  void halt_send_context(std::uint32_t context);

  /// Writes a packet to host memory, or drops it as the receive side decides.
  void receive(const Packet& packet);

  [[nodiscard]] KernelDriver& kernel() { return kernel_; }
  /// Whether a host has had cause to look at its mappings since the last call.
  [[nodiscard]] bool take_wake_up() { return std::exchange(has_wake_up_, false); }
  [[nodiscard]] bool has_wake_up() const { return has_wake_up_; }
  void wake_hosts() { has_wake_up_ = true; }
  [[nodiscard]] EventSink& events() const { return events_; }

  /// With a RcvHdrOvrN for each context below `contexts`.
  [[nodiscard]] NamedValues counters(std::uint32_t contexts) const;
  [[nodiscard]] static NamedValues zero_counters(std::uint32_t contexts);

 private:
  void read(BusAddress address, Bytes into) override;
  void announce(BusAddress address, std::uint64_t word) override;
  void write_to_host(BusAddress address, ConstBytes bytes);
  void notice(std::uint32_t sender);

  EventSink& events_;
  BusMap bus_;
  SendLogic send_;
  std::vector<std::uint32_t> senders_;
  ReceiveLogic receive_;
  ReceiveCounters receive_counters_;
  ReceiveMonitor monitor_{events_};
  bool has_wake_up_ = false;
  KernelDriver kernel_;  // last, since it programs the rest as it starts
};

}  // namespace hfisim::soft
