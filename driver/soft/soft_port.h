// An open context on a software HFI. Each call takes effect at once; packets move only in a pump.
#pragma once

#include "hfisim/driver/api/hfi_port.h"
#include "hfisim/driver/kernel/zero_pages.h"
#include "hfisim/driver/soft/soft_chip.h"

namespace hfisim::soft {

class SoftPort final : public HfiPort {
 public:
  SoftPort(SoftChip& chip, const HfiConfig& config);

  [[nodiscard]] const UserContext& context() const { return context_; }

  [[nodiscard]] const HfiContextInfo& info() const override { return context_.info(); }
  [[nodiscard]] const HfiMappings& mappings() const override { return context_.mappings(); }
  [[nodiscard]] std::uint64_t read_register(std::uint32_t offset) override;
  void write_register(std::uint32_t offset, std::uint64_t value) override;
  void write_pio(std::uint32_t block, std::uint64_t control, const Header& header,
                 ConstBytes payload) override;
  void reset_send_context() override { context_.reset_send_context(); }
  [[nodiscard]] TidUpdate update_tids(Bytes pages, std::span<std::uint32_t> tidinfo) override {
    return context_.tids().update(pages, tidinfo);
  }
  [[nodiscard]] int free_tids(std::span<const std::uint32_t> tidinfo) override {
    return context_.tids().free(tidinfo);
  }
  [[nodiscard]] int submit_sdma(std::span<const ConstBytes> vectors) override {
    return chip_.kernel().submit_sdma(context_, vectors);
  }

 private:
  [[nodiscard]] std::uint32_t user_address(std::uint32_t offset) const;
  /// Writes whole blocks from `offset` on, round the ring's end, and returns the offset after them.
  std::uint32_t write_blocks(std::uint32_t offset, ConstBytes blocks, bool start_of_packet);

  SoftChip& chip_;
  ZeroPages memory_;
  UserContext& context_;
};

}  // namespace hfisim::soft
