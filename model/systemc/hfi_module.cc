#include "hfisim/model/systemc/hfi_module.h"

#include <utility>

#include "hfisim/base/errors.h"
#include "hfisim/model/logic/joined_values.h"

namespace hfisim {
namespace {

constexpr bool is_receive_register(std::uint64_t address) {
  return address >= reg::kReceiveBase && address < reg::kReceiveEnd;
}

}  // namespace

HfiModule::HfiModule(const sc_core::sc_module_name& name, ReceiveCore& core, PacketPool& packets,
                     EventSink& events, HfiOptions options)
    : sc_module(name),
      options_(std::move(options)),
      packets_(packets),
      probe_(events.probe),
      host_(registers, *this, dma, options_.timing.bus, options_.dma, options_.on_announcement),
      send_(options_.number, packets, *this, events),
      egress_(send_, options_.timing, options_.dma, probe_),
      ingress_(core, host_.lane(), events,
               [this](std::uint64_t value) { on_core_access_done(value); }) {}

void HfiModule::end_of_elaboration() {
  LinkEnd& end = *link[0];
  end.attach(*this, options_.timing.link_buffer_bytes);
  egress_.connect(end);
  ingress_.connect(end);
}

void HfiModule::set_sdma_stalled(bool stalled) {
  for (std::uint32_t engine = 0; engine < reg::kEngines; ++engine) {
    egress_.set_stalled(reg::engine_sender(engine), stalled);
  }
}

NamedValues HfiModule::counters(std::uint32_t contexts) const {
  return joined({send_.counters().values(), egress_.counters().values(),
                 ingress_.counters().values(contexts)});
}

NamedValues HfiModule::zero_counters(std::uint32_t contexts) {
  return joined(
      {SendCounters{}.values(), EgressCounters{}.values(), ReceiveCounters{}.values(contexts)});
}

tlm::tlm_response_status HfiModule::check(std::uint64_t address, std::size_t length,
                                          bool is_write) const {
  if (SendLogic::is_pio(address)) {
    return is_write ? tlm::TLM_OK_RESPONSE : tlm::TLM_COMMAND_ERROR_RESPONSE;
  }
  if (address % reg::kBytes != 0 ||
      !(is_receive_register(address) || SendLogic::is_register(address))) {
    return tlm::TLM_ADDRESS_ERROR_RESPONSE;
  }
  return length == reg::kBytes ? tlm::TLM_OK_RESPONSE : tlm::TLM_BURST_ERROR_RESPONSE;
}

void HfiModule::write(std::uint32_t address, ConstBytes bytes) {
  if (probe_ != nullptr) {
    SendLogic::is_pio(address)
        ? probe_->pio_written(address, bytes.size())
        : probe_->register_written(address, load<std::uint64_t>(bytes.data()));
  }
  if (is_receive_register(address)) {
    accesses_.push({.address = address, .is_write = true});
    ingress_.submit(
        {.address = address, .is_write = true, .value = load<std::uint64_t>(bytes.data())});
  } else if (accesses_.empty()) {
    write_send_side(address, bytes);
  } else {
    accesses_.push({.address = address, .is_write = true, .bytes = packets_.make(bytes)});
  }
}

void HfiModule::begin_read(std::uint32_t address) {
  if (is_receive_register(address)) {
    accesses_.push({.address = address});
    ingress_.submit({.address = address});
  } else if (accesses_.empty()) {
    host_.answer(send_.read(address));
  } else {
    accesses_.push({.address = address});
  }
}

void HfiModule::write_send_side(std::uint32_t address, ConstBytes bytes) {
  egress_.notice(SendLogic::is_pio(address)
                     ? send_.write_pio(address, bytes)
                     : send_.write(address, load<std::uint64_t>(bytes.data())));
}

void HfiModule::on_core_access_done(std::uint64_t value) {
  if (accesses_.empty()) {
    throw CheckFailure("bus", "the receive core retires a register access it never had");
  }
  if (!accesses_.pop().is_write) host_.answer(value);
  while (!accesses_.empty() && !is_receive_register(accesses_.front().address)) {
    const Access access = accesses_.pop();
    if (access.is_write) {
      write_send_side(access.address, access.bytes->bytes());
    } else {
      host_.answer(send_.read(access.address));
    }
  }
}

}  // namespace hfisim
