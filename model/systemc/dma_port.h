// A NIC's TLM-2.0 initiator. It asks for a direct memory pointer, and keeps the latest few until
// the target invalidates them. Where it gets none it uses b_transport().
#pragma once

#include <array>
#include <cstddef>
#include <tlm>

#include "hfisim/base/bytes.h"
#include "hfisim/model/systemc/process.h"

namespace hfisim {

using InitiatorSocket = tlm::tlm_initiator_socket<64>;

class DmaPort final : private tlm::tlm_bw_transport_if<> {
 public:
  /// Where blocking is allowed, the delay that the target annotates is waited out.
  DmaPort(InitiatorSocket& socket, Blocking blocking);

  // An error response throws CheckFailure("dma"). One read and one write may be under way at once.
  void read(BusAddress address, Bytes into);
  void write(BusAddress address, ConstBytes from);

 private:
  struct Grant {
    BusAddress start = 0;
    std::uint64_t length_bytes = 0;
    std::uint8_t* memory = nullptr;
  };
  /// One direction.
  struct Channel {
    tlm::tlm_generic_payload payload;
    std::array<Grant, 4> grants;  ///< the latest first

    [[nodiscard]] std::uint8_t* find(BusAddress address, std::size_t length) const;
  };

  /// Returns the target's own memory, or else null, having done the transfer with `data`.
  std::uint8_t* access(Channel& channel, BusAddress address, std::uint8_t* data,
                       std::size_t length);

  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& /*payload*/,
                                     tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& /*delay*/) override {
    return tlm::TLM_COMPLETED;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64 start, sc_dt::uint64 end) override;

  InitiatorSocket& socket_;
  Blocking blocking_;
  Channel read_;
  Channel write_;
  tlm::tlm_dmi dmi_;
};

/// Sets every attribute that the base protocol asks an initiator to set, bar the command.
void prepare_payload(tlm::tlm_generic_payload& payload, std::uint64_t address, std::uint8_t* data,
                     std::size_t length);

}  // namespace hfisim
