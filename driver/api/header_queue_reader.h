// The host's side of the receive header queue and the eager ring (hfi-hardware.md 3.1 and 3.2).
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/base/layout/header.h"
#include "hfisim/base/layout/rhf.h"
#include "hfisim/driver/api/context_state.h"

namespace hfisim {

struct ReceivedPacket {
  std::uint64_t rhf = 0;
  Header header;
  /// The bytes in an eager buffer, valid until release(). Empty unless the RHF has UseEgrBfr.
  ConstBytes payload;
};

/// Where in `buffers` an RHF says that its payload is. Throws as HeaderQueueReader::poll().
[[nodiscard]] ConstBytes eager_payload(std::uint64_t flags, ConstBytes buffers,
                                       const HfiContextInfo& info);

class HeaderQueueReader {
 public:
  /// Throws InputError for a queue in which new entries cannot be told from old ones.
  HeaderQueueReader(HfiPort& port, ReceiveCursor& cursor);

  [[nodiscard]] bool has_entry() const;
  /// Throws CheckFailure("rhf") if the RHF points outside the entry or the eager ring, which only a
  /// faulty NIC can cause.
  [[nodiscard]] std::optional<ReceivedPacket> poll();
  void release(const ReceivedPacket& packet);
  /// The entry that many after the head, all before it being new. Throws as poll().
  [[nodiscard]] std::optional<ReceivedPacket> look_ahead(std::uint32_t entries) const;

 private:
  [[nodiscard]] ConstBytes head_entry() const;
  [[nodiscard]] ReceivedPacket packet_in(ConstBytes entry) const;

  HfiPort& port_;
  const HfiContextInfo& info_;
  const HfiMappings& memory_;
  std::uint32_t write_back_entries_;
  ReceiveCursor& cursor_;
  bool holds_entry_ = false;
};

}  // namespace hfisim
