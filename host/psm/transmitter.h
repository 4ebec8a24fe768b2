// The two send engines, and who waits for them (GBN-9, CTL-2). A waiter stores no packet: it builds
// one when its turn comes, so an answer that had to wait is never stale (WK-7).
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "hfisim/host/common/linked_list.h"
#include "hfisim/host/psm/context.h"

namespace hfisim::psm {

/// What a sender waits for, in the order in which waiters are served.
enum class Wait {
  kControl,     ///< the message flow's engine, for a control packet
  kPio,         ///< PIO credits
  kEarlierDma,  ///< the end of the DMA that sent the same block before
  kDma,         ///< an SDMA slot, or the link
  kNothing,
};

class PacketSource {
 public:
  /// Sends all that it can, and says what stopped it.
  virtual Wait transmit() = 0;

 protected:
  ~PacketSource() = default;
  void stop_waiting_to_transmit() { link_.unlink(); }

 private:
  friend class Transmitter;
  Link<PacketSource> link_{this};
};

class Transmitter {
 public:
  explicit Transmitter(Context& context) : context_(context) {}

  /// Lets the source send now, unless others already wait for `engine`.
  void submit(PacketSource& source, Wait engine);
  /// Control packets go ahead of all data: now, or when the poll ends (GBN-13).
  void send_control(PacketSource& source);
  void defer_control(PacketSource& source);
  /// Gives the waiters their turns.
  void progress();

  /// Each says whether the engine took it, and adds the checksum where one is due (SUM-1).
  [[nodiscard]] bool send_pio(const Header& header, ConstBytes payload = {},
                              std::uint16_t rate_clocks = 0);
  [[nodiscard]] std::optional<SdmaTicket> send_dma(const SdmaSend& request);
  /// By the message flow's engine (CTL-1). The payload need not outlive the call.
  [[nodiscard]] bool send_control_packet(const Header& header, ConstBytes payload = {});

  [[nodiscard]] bool has_waiters(Wait reason) const;
  [[nodiscard]] bool idle() const;
  /// DMA may still read a packet that belongs to no block.
  [[nodiscard]] bool lends_copies() const { return !copies_.empty(); }
  /// When to try again even if the NIC says nothing, as when the link is down.
  [[nodiscard]] Deadline deadline() const;

 private:
  static constexpr Duration kFirstRetry = std::chrono::microseconds{4};
  static constexpr Duration kLongestRetry = std::chrono::microseconds{1024};

  struct Copy {
    Header header;
    Buffer storage;
    ConstBytes payload;
    SdmaTicket ticket = 0;
  };

  [[nodiscard]] bool needs_checksum(const Header& header) const;
  [[nodiscard]] Copy copy_of(const Header& header, ConstBytes payload);
  [[nodiscard]] bool write_pio(const Header& header, ConstBytes payload, std::uint16_t rate_clocks);
  [[nodiscard]] std::optional<SdmaTicket> submit_dma(const SdmaSend& request);
  [[nodiscard]] std::optional<SdmaTicket> submit_copy(const SdmaSend& request);
  LinkedList<PacketSource>& queue(Wait reason) { return queues_[static_cast<std::size_t>(reason)]; }
  void run(PacketSource& source);
  void serve_in_turn(Wait engine);
  void note_sent();

  Context& context_;
  std::array<LinkedList<PacketSource>, static_cast<std::size_t>(Wait::kNothing)> queues_;
  std::vector<Copy> copies_;
  std::uint64_t requests_sent_ = 0;
  Instant last_tried_;
  Duration retry_after_ = kFirstRetry;
};

}  // namespace hfisim::psm
