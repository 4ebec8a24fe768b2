#include "hfisim/driver/kernel/user_context.h"

#include <atomic>
#include <memory>

#include "hfisim/base/errors.h"
#include "hfisim/base/layout/send_extensions.h"
#include "hfisim/base/layout/send_registers.h"
#include "hfisim/driver/api/software_queue.h"
#include "hfisim/driver/kernel/context_layout.h"
#include "hfisim/driver/kernel/receive_setup.h"

namespace hfisim {
namespace {

constexpr std::uint32_t kCreditThresholdPercent = 33;

std::uint32_t first_entry_of(std::uint32_t context, const HfiConfig& config) {
  return kKernelEagerBuffers + (context - 1) * (config.eager_buffers + config.expected_entries);
}

}  // namespace

UserContext::UserContext(Chip& chip, BusMap& bus, const HfiConfig& config,
                         const HfiContextInfo& info, Bytes memory)
    : chip_(chip),
      bus_(bus),
      info_(info),
      first_expected_entry_(first_entry_of(info.context, config) + config.eager_buffers),
      tids_(chip, bus, config, info.context, first_expected_entry_) {
  const ContextLayout layout(config);
  ensure(memory.size() >= layout.end, "a context's memory holds all of its mappings");
  const Bytes credit_word = memory.subspan(layout.credit_word, sizeof(std::uint64_t));
  const Bytes header_tail = memory.subspan(layout.header_tail, sizeof(std::uint64_t));
  const Bytes header_queue =
      memory.subspan(layout.header_queue, config.header_queue_entries * config.header_entry_bytes);
  const Bytes eager_buffers =
      memory.subspan(layout.eager_buffers, layout.end - layout.eager_buffers);
  credit_word_ = reinterpret_cast<std::uint64_t*>(credit_word.data());
  if (config.sdma) {
    sdma_ring_ = {reinterpret_cast<sdma::Completion*>(&memory[layout.sdma_ring]),
                  subcontexts(config) * config.sdma_ring_entries};
  }
  mappings_ = {.header_queue = header_queue,
               .eager_buffers = eager_buffers,
               .credit_word = credit_word_,
               .sdma_ring = sdma_ring_};
  if (subcontexts(config) > 1) map_shared_memory(config);

  const std::uint32_t context = info.context;
  ReceiveSetup setup{
      .header_queue = bus.map(header_queue, context),
      .header_queue_entries = config.header_queue_entries,
      .header_entry_bytes = config.header_entry_bytes,
      .eager_address = bus.map(eager_buffers, context),
      .eager_buffers = config.eager_buffers,
      .eager_buffer_bytes = config.eager_buffer_bytes,
      .first_entry = first_entry_of(context, config),
      .expected_entries = config.expected_entries,
      .job_key = info.job_key,
      .control = reg::ctxt_ctrl::TidFlowEnable::kMask |
                 reg::ctxt_ctrl::OnePacketPerEgrBuffer::of(config.one_packet_per_buffer)};
  if (config.header_queue_mode == HeaderQueueMode::kTail) {
    setup.header_tail = bus.map(header_tail, context);
    mappings_.header_tail = reinterpret_cast<const std::uint64_t*>(header_tail.data());
  }
  enable_receive(chip, context, setup);

  chip.write(reg::send(context, reg::kSendCheck), send_rules());
  chip.write(reg::send(context, reg::kSendReportAddr), bus.map(credit_word, context));
  *credit_word_ = pio::BlocksFreed::of(config.initial_pio_count);
  restart_send_context(config.initial_pio_count);
}

void UserContext::map_shared_memory(const HfiConfig& config) {
  info_.subcontexts = subcontexts(config);
  const std::size_t state_bytes = round_up(sizeof(SharedContext), kPageBytes);
  const Bytes memory =
      shared_memory_.emplace(state_bytes + info_.subcontexts * SoftwareQueue::bytes_for(info_))
          .bytes();
  mappings_.shared = std::construct_at(reinterpret_cast<SharedContext*>(memory.data()));
  mappings_.shared->state.pio.written = pio::BlockCount{config.initial_pio_count};
  mappings_.software_queues = memory.subspan(state_bytes);
}

TidTable UserContext::part_of_tids(const HfiConfig& share, std::uint32_t first) const {
  return {chip_, bus_, share, info_.context, first_expected_entry_ + first};
}

std::uint64_t UserContext::send_rules() const {
  namespace rule = reg::send_check;
  return rule::Slid::of(info_.lid) | rule::JobKey::of(info_.job_key) | rule::PKey::of(info_.pkey) |
         rule::MtuBytes::of(info_.mtu_bytes);
}

void UserContext::restart_send_context(std::uint32_t block_count) {
  namespace ctrl = reg::send_ctrl;
  chip_.write(reg::send(info_.context, reg::kSendCtrl),
              ctrl::Enable::kMask | ctrl::Start::of(block_count) |
                  ctrl::RingEntries::of(info_.pio_credits) |
                  ctrl::CreditThreshold::of(info_.pio_credits * kCreditThresholdPercent / 100));
}

void UserContext::reset_send_context() {
  restart_send_context(0);
  // The read orders the last credit word from before the restart ahead of the zeroing.
  chip_.read(reg::send(info_.context, reg::kSendStatus));
  std::atomic_ref(*credit_word_).store(0, std::memory_order_release);
  // The zeroing may have wiped out the news of another halt.
  chip_.write(reg::send(info_.context, reg::kSendCreditForce), 1);
}

bool UserContext::slot_is_free(std::uint32_t slot) const {
  return slot < sdma_ring_.size() && sdma_ring_[slot].status != sdma::kQueued;
}

void UserContext::mark_queued(std::uint32_t slot) {
  ++requests_in_flight_;
  set_status(slot, sdma::kQueued);
}

void UserContext::mark_complete(std::uint32_t slot) {
  --requests_in_flight_;
  set_status(slot, sdma::kComplete);
}

void UserContext::set_status(std::uint32_t slot, sdma::Status status) {
  // Orders the engine's reads of the payload ahead of the host's reuse of it.
  std::atomic_ref(sdma_ring_[slot].status).store(status, std::memory_order_release);
}

}  // namespace hfisim
