// An HfiPort whose NIC is the test: it records calls, and its memory is there to be written.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "hfisim/driver/api/hfi_port.h"

namespace hfisim {

struct ScriptedPort : HfiPort {
  using RegisterWrites = std::vector<std::pair<std::uint32_t, std::uint64_t>>;
  using Vectors = std::vector<std::vector<std::uint8_t>>;
  struct PioWrite {
    std::uint32_t block;
    std::uint64_t pbc;
  };

  static constexpr HfiContextInfo kSmall{.mtu_bytes = 4096,
                                         .header_queue_entries = 64,
                                         .header_entry_bytes = 128,
                                         .eager_buffers = 8,
                                         .eager_buffer_bytes = 4096,
                                         .pio_credits = 21};

  explicit ScriptedPort(const HfiContextInfo& shape = kSmall, bool tail_mode = false)
      : context(shape),
        queue(shape.header_queue_entries * shape.header_entry_bytes),
        eager(shape.eager_buffers * shape.eager_buffer_bytes),
        memory{queue, eager, tail_mode ? &tail : nullptr, &credit_word, ring} {}

  [[nodiscard]] const HfiContextInfo& info() const override { return context; }
  [[nodiscard]] const HfiMappings& mappings() const override { return memory; }
  void before_poll() override { ++polls; }

  /// Each register reads as its own offset.
  std::uint64_t read_register(std::uint32_t offset) override { return offset; }
  void write_register(std::uint32_t offset, std::uint64_t value) override {
    register_writes.emplace_back(offset, value);
  }

  void write_pio(std::uint32_t block, std::uint64_t pbc, const Header& /*header*/,
                 ConstBytes /*payload*/) override {
    pio_writes.push_back({block, pbc});
  }
  void reset_send_context() override {
    ++resets;
    if (reset_is_immediate) credit_word = 0;
  }

  TidUpdate update_tids(Bytes pages, std::span<std::uint32_t> tidinfo) override {
    return {static_cast<std::uint32_t>(tidinfo.size()), static_cast<std::uint32_t>(pages.size())};
  }
  int free_tids(std::span<const std::uint32_t> /*tidinfo*/) override { return kernel_error; }

  int submit_sdma(std::span<const ConstBytes> vectors) override {
    if (kernel_error != 0) return kernel_error;
    Vectors& request = requests.emplace_back();
    for (const ConstBytes vector : vectors) request.emplace_back(vector.begin(), vector.end());
    slot_of(requests.size() - 1).status = sdma::kQueued;
    return 0;
  }
  sdma::Completion& slot_of(std::size_t request) {
    return ring.at(sdma::CompletionIndex::get(requests.at(request).front().data()));
  }

  HfiContextInfo context;
  std::vector<std::uint8_t> queue;
  std::vector<std::uint8_t> eager;
  std::uint64_t tail = 0;
  std::uint64_t credit_word = 0;
  std::vector<sdma::Completion> ring{4, sdma::Completion{}};
  HfiMappings memory;

  int kernel_error = 0;
  bool reset_is_immediate = true;

  int polls = 0;
  int resets = 0;
  RegisterWrites register_writes;
  std::vector<PioWrite> pio_writes;
  std::vector<Vectors> requests;
};

}  // namespace hfisim
