// An open context on a simulated HFI. Each call charges its CPU, and reaches the NIC over the bus.
#pragma once

#include "hfisim/driver/api/hfi_port.h"
#include "hfisim/driver/kernel/zero_pages.h"
#include "hfisim/driver/sim/sim_cpu.h"
#include "hfisim/driver/sim/sim_nic.h"

namespace hfisim {

class SimHfiPort final : public HfiPort, private SimProcess {
 public:
  SimHfiPort(SimCpu& cpu, SimNic& nic, const HfiConfig& config, const HostCosts& costs,
             PacketPool& packets);

  [[nodiscard]] const UserContext& context() const { return context_; }
  [[nodiscard]] std::uint32_t user_address(std::uint32_t offset) const;

  [[nodiscard]] const HfiContextInfo& info() const override { return context_.info(); }
  [[nodiscard]] const HfiMappings& mappings() const override { return context_.mappings(); }
  [[nodiscard]] std::uint64_t read_register(std::uint32_t offset) override;
  void write_register(std::uint32_t offset, std::uint64_t value) override;
  void write_pio(std::uint32_t block, std::uint64_t control, const Header& header,
                 ConstBytes payload) override;
  void reset_send_context() override;
  [[nodiscard]] TidUpdate update_tids(Bytes pages, std::span<std::uint32_t> tidinfo) override;
  [[nodiscard]] int free_tids(std::span<const std::uint32_t> tidinfo) override;
  [[nodiscard]] int submit_sdma(std::span<const ConstBytes> vectors) override;
  void spend(Work kind, std::size_t bytes) override { cpu_.spend(kind, bytes); }
  void before_poll() override { cpu_.settle(); }

 private:
  void wake() override { cpu_.wake(); }
  std::uint64_t read_chip(std::uint32_t address) override;

  SimCpu& cpu_;
  SimNic& nic_;
  const HostCosts& costs_;
  ByteRate pio_rate_;
  PacketPool& packets_;
  ZeroPages memory_;
  UserContext& context_;
  BusRead read_;
};

}  // namespace hfisim
