#include "hfisim/model/systemc/host_bus.h"

#include <fmt/core.h>

#include "hfisim/base/errors.h"

namespace hfisim {

HostBus::HostBus(const sc_core::sc_module_name& name, const BusTiming& timing)
    : sc_module(name),
      lane_("to_nic", timing, [this](const Transfer& transfer) { land(transfer); }) {
  socket.bind(*this);
  write_.set_write();
}

void HostBus::begin_read(std::uint32_t address, BusRead& read) {
  read.is_done_ = false;
  read.payload_.set_read();
  on_their_way_.push(&read);
  lane_.post({Transfer::kRead, address});
}

void HostBus::land(const Transfer& transfer) {
  if (transfer.kind == Transfer::kRead) {
    BusRead& read = *unanswered_.push(on_their_way_.pop());
    transport(read.payload_, transfer.address, read.bytes_);
  } else if (transfer.kind == Transfer::kBytes) {
    transport(write_, transfer.address, transfer.bytes);
  } else {
    std::array<std::uint8_t, sizeof transfer.word> bytes{};
    store<std::uint64_t>(bytes.data(), transfer.word);
    transport(write_, transfer.address, bytes);
  }
}

void HostBus::transport(tlm::tlm_generic_payload& payload, BusAddress address, ConstBytes bytes) {
  prepare_payload(payload, address, const_cast<std::uint8_t*>(bytes.data()), bytes.size());
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay;
  if (socket->nb_transport_fw(payload, phase, delay) == tlm::TLM_COMPLETED &&
      !payload.is_response_ok()) {
    throw CheckFailure("bus", fmt::format("the host {} {} bytes at chip offset {:#x}, and gets {}",
                                          payload.is_write() ? "writes" : "reads", bytes.size(),
                                          address, payload.get_response_string()));
  }
}

tlm::tlm_sync_enum HostBus::nb_transport_bw(tlm::tlm_generic_payload& /*payload*/,
                                            tlm::tlm_phase& /*phase*/,
                                            sc_core::sc_time& /*delay*/) {
  BusRead& read = *unanswered_.pop();
  read.is_done_ = true;
  read.on_done_();
  return tlm::TLM_COMPLETED;
}

}  // namespace hfisim
