// The driver's side of a work queue. A frame's header and head are copied into a slot, and each
// borrowed piece is read by the NIC from where it lies.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hfisim/driver/api/datagram_driver.h"
#include "hfisim/driver/usnic/ring.h"

namespace hfisim::usnic {

class Sender {
 public:
  Sender(UsnicPort& port, DriverCounters& counters, EventSink& events);

  // As in DatagramDriver. The caller has checked that the datagram may be sent.
  [[nodiscard]] std::optional<SendTicket> send(const ethernet::Address& to, ConstBytes head,
                                               std::span<const ConstBytes> borrowed,
                                               std::size_t total_bytes);
  void flush();
  /// Reads the send completions, and returns the number of frames that are done.
  SendTicket reclaim();

  /// Descriptors that no completion covers, whether it has been read or not.
  [[nodiscard]] std::uint32_t unfinished() const {
    return ring_.in_use() - ring_.completed_unread();
  }

 private:
  struct Posted {
    std::optional<BusAddress> mapping;
    bool ends_frame = false;
  };

  void push(BusAddress address, std::size_t length_bytes, bool is_mapping);

  UsnicPort& port_;
  DriverCounters& counters_;
  Ring ring_;
  std::vector<Posted> posted_;  ///< by descriptor
  std::uint32_t unflushed_ = 0;
  SendTicket queued_ = 0;
  SendTicket done_ = 0;
};

}  // namespace hfisim::usnic
