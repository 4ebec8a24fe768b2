#include "hfisim/model/systemc/dma_port.h"

#include <cstring>

#include <fmt/core.h>

#include "hfisim/base/errors.h"

namespace hfisim {

void prepare_payload(tlm::tlm_generic_payload& payload, std::uint64_t address, std::uint8_t* data,
                     std::size_t length) {
  payload.set_address(address);
  payload.set_data_ptr(data);
  payload.set_data_length(static_cast<unsigned>(length));
  payload.set_streaming_width(static_cast<unsigned>(length));
  payload.set_dmi_allowed(false);
  payload.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
}

DmaPort::DmaPort(InitiatorSocket& socket, Blocking blocking)
    : socket_(socket), blocking_(blocking) {
  socket.bind(*this);
  read_.set_read();
  write_.set_write();
}

void DmaPort::read(BusAddress address, Bytes into) {
  if (const std::uint8_t* memory = access(read_, address, into.data(), into.size())) {
    std::memcpy(into.data(), memory, into.size());
  }
}

void DmaPort::write(BusAddress address, ConstBytes from) {
  auto* data = const_cast<std::uint8_t*>(from.data());  // TLM has no const form
  if (std::uint8_t* memory = access(write_, address, data, from.size())) {
    std::memcpy(memory, data, from.size());
  }
}

std::uint8_t* DmaPort::access(tlm::tlm_generic_payload& payload, BusAddress address,
                              std::uint8_t* data, std::size_t length) {
  prepare_payload(payload, address, data, length);
  dmi_.allow_none();
  if (socket_->get_direct_mem_ptr(payload, dmi_) &&
      (payload.is_write() ? dmi_.is_write_allowed() : dmi_.is_read_allowed()) &&
      dmi_.get_start_address() <= address && address + length - 1 <= dmi_.get_end_address()) {
    return dmi_.get_dmi_ptr() + (address - dmi_.get_start_address());
  }

  // An interconnect may have changed the address.
  prepare_payload(payload, address, data, length);
  sc_core::sc_time delay;
  socket_->b_transport(payload, delay);
  if (!payload.is_response_ok()) {
    throw CheckFailure("dma", fmt::format("the NIC {} {} bytes at bus address {:#x}, and gets {}",
                                          payload.is_write() ? "writes" : "reads", length, address,
                                          payload.get_response_string()));
  }
  if (blocking_ == Blocking::kAllowed && delay != sc_core::SC_ZERO_TIME) sc_core::wait(delay);
  return nullptr;
}

}  // namespace hfisim
