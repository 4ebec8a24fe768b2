#include "hfisim/driver/api/hfi_driver.h"

#include "hfisim/base/errors.h"
#include "hfisim/base/layout/receive_registers.h"
#include "hfisim/base/layout/tidflow.h"

namespace hfisim {
namespace {

std::uint32_t tidflow_register(std::uint32_t flow) {
  ensure(flow < tidflow::kFlows, "a context has tidflows 0 to 31");
  return reg::tidflow(flow);
}

}  // namespace

HfiDriver::HfiDriver(HfiPort& port)
    : port_(port),
      state_(port.mappings().shared != nullptr ? port.mappings().shared->state : own_state_),
      queue_(port, state_.receive),
      pio_(port, state_.pio),
      sdma_(port),
      tidflows_(port, state_.tidflows) {
  if (port.mappings().shared != nullptr) subcontext_.emplace(port, queue_);
}

const HfiContextInfo& HfiDriver::info() const { return port_.info(); }

void HfiDriver::spend(Work kind, std::size_t bytes) { port_.spend(kind, bytes); }

std::optional<ReceivedPacket> HfiDriver::poll() {
  port_.before_poll();
  pio_.reset_if_halted();
  return subcontext_ ? subcontext_->poll() : queue_.poll();
}

void HfiDriver::release(const ReceivedPacket& packet) {
  if (subcontext_) return subcontext_->release(packet);
  queue_.release(packet);
}

std::optional<ReceivedPacket> HfiDriver::look_ahead(std::uint32_t entries) {
  ensure(!subcontext_, "only a context's sole user looks ahead in its header queue");
  port_.before_poll();
  return queue_.look_ahead(entries);
}

std::uint32_t HfiDriver::max_pio_payload_bytes() const { return pio_.max_payload_bytes(); }

bool HfiDriver::send_pio(const Header& header, ConstBytes payload, std::uint16_t rate_clocks) {
  return pio_.send(header, payload, rate_clocks);
}

std::optional<SdmaTicket> HfiDriver::send_sdma(const SdmaSend& request) {
  return sdma_.send(request);
}

bool HfiDriver::sdma_done(SdmaTicket ticket) { return sdma_.done(ticket); }

std::uint32_t HfiDriver::sdma_in_flight() { return sdma_.in_flight(); }

TidUpdate HfiDriver::register_pages(Bytes pages, std::span<std::uint32_t> tidinfo) {
  return port_.update_tids(pages, tidinfo);
}

void HfiDriver::free_tids(std::span<const std::uint32_t> tidinfo) {
  if (tidinfo.empty()) return;
  ensure(port_.free_tids(tidinfo) == 0, "only TIDs that are in use are freed");
}

std::uint64_t HfiDriver::read_tidflow(std::uint32_t flow) {
  return port_.read_register(tidflow_register(flow));
}

void HfiDriver::write_tidflow(std::uint32_t flow, std::uint64_t entry) {
  port_.write_register(tidflow_register(flow), entry);
}

}  // namespace hfisim
