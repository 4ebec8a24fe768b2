// What the driver's work and receive queues share: a ring of descriptors, its completion queue, and
// the counters that both report to.
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/base/events.h"
#include "hfisim/base/named_values.h"
#include "hfisim/driver/usnic/completion_reader.h"
#include "hfisim/driver/usnic/usnic_port.h"

namespace hfisim::usnic {

struct DriverCounters {
  std::uint64_t tx_datagrams = 0;
  std::uint64_t tx_busy = 0;
  std::uint64_t rx_datagrams = 0;
  std::uint64_t rx_crc = 0;
  std::uint64_t rx_trunc = 0;
  std::uint64_t rx_bad_length = 0;
  std::uint64_t rx_overwritten = 0;
  std::uint64_t bad_completions = 0;

  [[nodiscard]] NamedValues values() const;
};

/// Positions count descriptors from the oldest that software has not yet regained.
class Ring {
 public:
  struct Completed {
    Entry entry;
    std::uint32_t position = 0;  ///< below in_use()
  };

  /// Programs the queue and its completion queue, and enables it.
  Ring(UsnicPort& port, reg::Block block, DriverCounters& counters, EventSink& events);

  [[nodiscard]] std::uint32_t in_use() const { return in_use_; }
  [[nodiscard]] std::uint32_t room() const { return entries_ - 1 - in_use_; }
  [[nodiscard]] std::uint32_t index_at(std::uint32_t position) const {
    return (oldest_ + position) & (entries_ - 1);
  }
  [[nodiscard]] std::uint32_t next_index() const { return index_at(in_use_); }
  /// The descriptor that was pushed last.
  [[nodiscard]] std::uint8_t* newest() const;

  void push(const Entry& descriptor);
  void ring_doorbell(std::uint64_t value);
  void regain(std::uint32_t count);

  /// Counts and skips entries that cannot be this queue's (RUDP-W11).
  [[nodiscard]] std::optional<Completed> next_completion();
  /// How many descriptors the unread completions cover.
  [[nodiscard]] std::uint32_t completed_unread() const;

 private:
  [[nodiscard]] std::optional<std::uint32_t> position_of(const Entry& completion) const;

  UsnicPort& port_;
  DriverCounters& counters_;
  EventSink& events_;
  reg::Block block_;
  std::uint32_t queue_;
  std::uint32_t entries_;
  Bytes descriptors_;
  CompletionReader completions_{ConstBytes{}};
  std::uint32_t oldest_ = 0;
  std::uint32_t in_use_ = 0;
};

}  // namespace hfisim::usnic
