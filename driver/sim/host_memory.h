// Host memory as a TLM-2.0 target: whatever a bus map holds, with direct pointers on offer.
// An access to anything else throws CheckFailure("dma").
#pragma once

#include <cstring>
#include <functional>
#include <tlm>

#include "hfisim/driver/kernel/bus_map.h"

namespace hfisim {

class HostMemory : public sc_core::sc_module, private tlm::tlm_fw_transport_if<> {
 public:
  HostMemory(const sc_core::sc_module_name& name, BusMap& map) : sc_module(name), map_(map) {
    socket.bind(*this);
    map.on_unmap = [this](BusAddress first, BusAddress last) {
      if (has_granted_) socket->invalidate_direct_mem_ptr(first, last);
    };
  }
  ~HostMemory() override { map_.on_unmap = nullptr; }

  /// If set, it makes every write: for memory that another process owns, or reads as it is written.
  std::function<void(const BusMap::Region& region, std::uint8_t* at, ConstBytes bytes)> writer;

  tlm::tlm_target_socket<64> socket{"socket"};

 private:
  [[nodiscard]] const BusMap::Region& region_of(const tlm::tlm_generic_payload& payload) const {
    return map_.resolve(payload.get_address(), payload.get_data_length(), payload.is_write());
  }

  bool get_direct_mem_ptr(tlm::tlm_generic_payload& payload, tlm::tlm_dmi& dmi) override {
    if (writer && payload.is_write()) return false;
    const BusMap::Region& region = region_of(payload);
    has_granted_ = true;
    dmi.set_dmi_ptr(region.host);
    dmi.set_start_address(region.address);
    dmi.set_end_address(region.address + region.length_bytes - 1);
    dmi.set_granted_access(region.is_writable && !writer ? tlm::tlm_dmi::DMI_ACCESS_READ_WRITE
                                                         : tlm::tlm_dmi::DMI_ACCESS_READ);
    return true;
  }

  unsigned transport_dbg(tlm::tlm_generic_payload& payload) override {
    const BusMap::Region& region = region_of(payload);
    std::uint8_t* memory = region.host_at(payload.get_address());
    const unsigned length = payload.get_data_length();
    if (payload.is_write() && writer) writer(region, memory, {payload.get_data_ptr(), length});
    if (payload.is_write() && !writer) std::memcpy(memory, payload.get_data_ptr(), length);
    if (payload.is_read()) std::memcpy(payload.get_data_ptr(), memory, length);
    return length;
  }

  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& /*delay*/) override {
    transport_dbg(payload);
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }

  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& delay) override {
    b_transport(payload, delay);
    return tlm::TLM_COMPLETED;
  }

  BusMap& map_;
  bool has_granted_ = false;  ///< until then the socket may not be bound
};

}  // namespace hfisim
