// What a stack needs of an HFI, on top of any HfiPort. It learns of packets, credits and SDMA
// completions only by reading mapped memory, as on silicon, and no call blocks or spins
// except for the short locks of a shared context.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "hfisim/base/layout/header.h"
#include "hfisim/driver/api/header_queue_reader.h"
#include "hfisim/driver/api/hfi_port.h"
#include "hfisim/driver/api/pio_writer.h"
#include "hfisim/driver/api/sdma_submitter.h"
#include "hfisim/driver/api/subcontext_receiver.h"
#include "hfisim/driver/api/tidflow_pool.h"

namespace hfisim {

class HfiDriver {
 public:
  /// `port` is newly opened, and its info() and mappings() stay as they are.
  explicit HfiDriver(HfiPort& port);
  HfiDriver(const HfiDriver&) = delete;
  HfiDriver& operator=(const HfiDriver&) = delete;

  [[nodiscard]] const HfiContextInfo& info() const;
  void spend(Work kind, std::size_t bytes = 0);

  /// The entry at the head of the header queue, if it is new. It stays there until release().
  /// On a shared context it is this subcontext's next, and others' are forwarded on the way.
  [[nodiscard]] std::optional<ReceivedPacket> poll();
  /// Gives that entry back, and the eager buffers before its own.
  void release(const ReceivedPacket& packet);
  /// The entry that many after the head, all before it being new. Not for a shared context.
  [[nodiscard]] std::optional<ReceivedPacket> look_ahead(std::uint32_t entries);

  /// The largest PIO payload: half the ring less the header, and at most the MTU (CON-11).
  [[nodiscard]] std::uint32_t max_pio_payload_bytes() const;
  /// Sends a packet whose PktLen covers `payload`. False means busy: too few credits, or a halted
  /// send context that has not yet come out of reset.
  [[nodiscard]] bool send_pio(const Header& header, ConstBytes payload,
                              std::uint16_t rate_clocks = 0);

  /// Nothing means busy: the completion ring is full, or the link is down.
  [[nodiscard]] std::optional<SdmaTicket> send_sdma(const SdmaSend& request);
  /// True once the NIC no longer reads the request's payload. It says nothing about delivery.
  [[nodiscard]] bool sdma_done(SdmaTicket ticket);
  [[nodiscard]] std::uint32_t sdma_in_flight();

  [[nodiscard]] TidUpdate register_pages(Bytes pages, std::span<std::uint32_t> tidinfo);
  void free_tids(std::span<const std::uint32_t> tidinfo);

  [[nodiscard]] TidflowPool& tidflows() { return tidflows_; }
  [[nodiscard]] std::uint64_t read_tidflow(std::uint32_t flow);
  void write_tidflow(std::uint32_t flow, std::uint64_t entry);

 private:
  HfiPort& port_;
  ContextState own_state_;
  ContextState& state_;
  HeaderQueueReader queue_;
  std::optional<SubcontextReceiver> subcontext_;
  PioWriter pio_;
  SdmaSubmitter sdma_;
  TidflowPool tidflows_;
};

}  // namespace hfisim
