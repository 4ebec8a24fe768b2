// What a usNIC decides (docs/spec/usnic.md), with no notion of time. No frame can make it throw.
#pragma once

#include <cstdint>
#include <vector>

#include "hfisim/base/events.h"
#include "hfisim/base/named_values.h"
#include "hfisim/base/packet.h"
#include "hfisim/model/logic/usnic/queues.h"

namespace hfisim::usnic {

struct Counters {
  std::uint64_t tx_frames_ok = 0;
  std::uint64_t tx_bytes_ok = 0;
  std::uint64_t tx_errors = 0;
  std::uint64_t rx_frames_total = 0;
  std::uint64_t rx_frames_ok = 0;
  std::uint64_t rx_bytes_ok = 0;
  std::uint64_t rx_drop = 0;
  std::uint64_t rx_no_bufs = 0;
  std::uint64_t rx_errors = 0;
  std::uint64_t rx_crc_errors = 0;
  std::uint64_t cq_wraps = 0;

  [[nodiscard]] NamedValues values() const;
};

class Device {
 public:
  /// It has a work queue, a receive queue, a filter and two completion queues for each queue pair.
  /// `number` goes into each frame's sideband. The references outlive the device.
  Device(std::uint32_t number, std::uint32_t queue_pairs, PacketPool& packets, Host& host,
         EventSink& events);

  [[nodiscard]] bool is_register(std::uint64_t address) const;
  // These two take an address for which is_register() holds.
  [[nodiscard]] std::uint64_t read(std::uint32_t address);
  void write(std::uint32_t address, std::uint64_t value);

  /// The queue's next frame that ends before descriptor `limit`, or null if there is none.
  [[nodiscard]] PacketPtr take_frame(std::uint32_t queue, std::uint32_t limit);
  /// Every read of host memory comes before the first write.
  void receive(const Packet& frame);

  [[nodiscard]] const Counters& counters() const { return counters_; }

 private:
  [[nodiscard]] RegisterBlock& block_at(std::uint32_t address);
  void set_enabled(DescriptorQueue& queue, std::uint32_t error_status);
  void complete(const DescriptorQueue& queue, const Entry& completion);

  // Each of these two fills descriptors_, and is false if there is no whole frame's worth.
  [[nodiscard]] bool fetch_frame(const DescriptorQueue& queue, std::uint32_t limit);
  [[nodiscard]] bool fetch_buffers(DescriptorQueue& queue);
  /// Null if the descriptors make no frame that may be sent.
  [[nodiscard]] PacketPtr gather(std::uint32_t queue);
  /// Returns whether the frame fits.
  bool scatter(ConstBytes frame, bool fcs_is_right, std::uint32_t queue);
  /// Samples a received frame, from its last completion and the buffers that it filled.
  void cover_frame(const Entry& completion, std::uint32_t buffers, std::size_t last_bytes,
                   bool fits, bool fcs_is_right);

  std::uint32_t number_;
  PacketPool& packets_;
  Host& host_;
  EventSink& events_;
  std::vector<DescriptorQueue> work_queues_;
  std::vector<DescriptorQueue> receive_queues_;
  std::vector<CompletionQueue> completion_queues_;
  std::vector<RegisterBlock> filters_;
  std::vector<Entry> descriptors_;  ///< of the frame in hand
  Counters counters_;
};

}  // namespace hfisim::usnic
