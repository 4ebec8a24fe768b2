// The kernel's end of one SDMA engine. Requests wait here, in order, for room in the descriptor
// ring, so no request is too large for it.
#pragma once

#include <array>
#include <cstdint>

#include "hfisim/driver/kernel/bus_map.h"
#include "hfisim/driver/kernel/chip.h"
#include "hfisim/driver/kernel/sdma_request.h"
#include "hfisim/driver/kernel/zero_pages.h"
#include "hfisim/model/logic/fifo.h"

namespace hfisim {

/// A request that was accepted, with its payload mapped for the engine to read.
struct SdmaJob {
  struct Vector {
    BusAddress address = 0;
    std::uint64_t length_bytes = 0;
  };

  SdmaRequest request;
  std::uint32_t context = 0;
  std::array<Vector, sdma::kMaxPayloadVectors> vectors;  ///< none of them empty
  std::size_t vector_count = 0;
};

class SdmaQueue {
 public:
  /// Sets the engine up. `rules` is the value of its SendCheck register, and `start` the first
  /// descriptor that it uses.
  SdmaQueue(Chip& chip, BusMap& bus, std::uint32_t engine, std::uint64_t rules,
            std::uint32_t start = 0);

  /// The job must stay where it is until pop_finished() returns it.
  void submit(SdmaJob& job);
  /// Takes note of the head that the engine has written to memory, and refills the ring.
  void service();
  /// The oldest job, if the engine has read all of it; otherwise null.
  [[nodiscard]] SdmaJob* pop_finished();

 private:
  struct Issued {
    SdmaJob* job = nullptr;
    std::uint64_t end = 0;  ///< descriptors written up to and including its last
  };

  void refill();
  void add_packet(SdmaJob& job);
  void add_descriptor(BusAddress address, std::uint64_t length_bytes, std::uint32_t context);
  [[nodiscard]] std::uint8_t* descriptor_at(std::uint64_t count) const;

  Chip& chip_;
  std::uint32_t sender_;
  ZeroPages memory_;
  BusAddress address_;

  Fifo<SdmaJob*> waiting_;
  // How far the oldest waiting job's payload has been described.
  std::size_t vector_ = 0;
  std::uint64_t vector_offset_ = 0;
  Fifo<Issued> issued_;

  // Running counts.
  std::uint64_t packets_ = 0;
  std::uint64_t written_;
  std::uint64_t consumed_;
  std::uint64_t last_report_;
};

}  // namespace hfisim
