// An HFI context without time: the model's receive logic and the kernel's TID programming and SDMA
// cutting, with send engines that a test can stop.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "hfisim/base/time.h"
#include "hfisim/driver/kernel/sdma_request.h"
#include "hfisim/driver/kernel/user_context.h"
#include "hfisim/driver/kernel/zero_pages.h"
#include "hfisim/host/psm/wire.h"
#include "hfisim/model/logic/receive/receive_logic.h"

namespace hfisim::psm {

struct Transit {
  Header header;
  std::vector<std::uint8_t> payload;
  LinkStatus link;
  bool lost = false;
  Duration delay{};
  std::uint32_t rate_clocks = 0;  ///< from its PBC
  bool by_dma = false;

  [[nodiscard]] bool is(Opcode opcode) const { return opcode_of(header) == opcode; }
  [[nodiscard]] std::uint32_t from() const { return header.get<lrh::Slid>() - 1; }
  template <class F>
  [[nodiscard]] std::uint32_t get() const {
    return header.get<F>();
  }
};

class TestPort final : public HfiPort, private Chip {
 public:
  TestPort(HfiConfig config, std::uint32_t lid, std::function<void(Transit)> send);

  void receive(const Transit& packet);
  /// Reads and sends one packet of the oldest SDMA request. False if there is none to send.
  bool step_sdma();
  /// Withholds or returns credits. The packets themselves still leave.
  void hold_credits(bool hold);
  [[nodiscard]] std::uint64_t tidflow_entry(std::uint32_t flow) const;
  [[nodiscard]] std::uint32_t tids_in_use() const { return context_.tids().entries_in_use(); }
  [[nodiscard]] Chip& chip() { return *this; }
  [[nodiscard]] BusMap& bus() { return bus_; }

  bool sdma_stalled = false;
  bool link_down = false;
  /// Set by each write to a mapping, which would wake a sleeping host.
  bool wrote = false;
  /// Runs once a register read has taken its value: the time that the answer spends on the bus.
  std::function<void()> during_read;
  /// Sees what the receive logic decides for each packet.
  std::function<void(const Arrival&, const Delivery&)> on_delivery;

  [[nodiscard]] const HfiContextInfo& info() const override { return context_.info(); }
  [[nodiscard]] const HfiMappings& mappings() const override { return context_.mappings(); }
  std::uint64_t read_register(std::uint32_t offset) override;
  void write_register(std::uint32_t offset, std::uint64_t value) override;
  void write_pio(std::uint32_t block, std::uint64_t control, const Header& header,
                 ConstBytes payload) override;
  void reset_send_context() override {}
  TidUpdate update_tids(Bytes pages, std::span<std::uint32_t> tidinfo) override {
    return context_.tids().update(pages, tidinfo);
  }
  int free_tids(std::span<const std::uint32_t> tidinfo) override {
    return context_.tids().free(tidinfo);
  }
  int submit_sdma(std::span<const ConstBytes> vectors) override;

 private:
  struct Job {
    SdmaRequest request;
    ConstBytes unread;
  };

  void write(std::uint32_t address, std::uint64_t value) override { logic_.write(address, value); }
  std::uint64_t read(std::uint32_t address) override { return logic_.read(address); }
  void dma_write(BusAddress address, ConstBytes bytes);

  HfiConfig config_;
  std::function<void(Transit)> send_;
  ReceiveLogic logic_;
  BusMap bus_;
  ZeroPages memory_;
  UserContext context_;
  std::deque<Job> jobs_;
  pio::BlockCount blocks_written_;
  bool holds_credits_ = false;
};

}  // namespace hfisim::psm
