// One send context: a ring of 64-byte blocks that the host fills, and the credits that tell it how
// many are free again (hfi-hardware.md 6.2). Blocks are written in ring order, but the words of
// one block may come in any order.
#pragma once

#include <array>
#include <cstdint>

#include "hfisim/base/events.h"
#include "hfisim/base/layout/send.h"
#include "hfisim/model/logic/fifo.h"
#include "hfisim/model/logic/send/sender.h"

namespace hfisim {

/// As SendStatus reports it.
enum class HaltCause : std::uint8_t {
  kNone,
  kDisallowedPacket,
  kInconsistentStart,
  kCrossesBoundary,
  kOverflow,
  kOutOfBounds,
  kInjected,  ///< by a fault, through no mistake of the host's
};

class PioContext {
 public:
  PioContext(PacketPool& pool, SendMemory& memory, EventSink& events)
      : pool_(pool), memory_(memory), events_(events) {}

  /// Forgets every packet and any halt. With 0 blocks the context is disabled.
  void restart(std::uint32_t blocks, std::uint32_t threshold_blocks, pio::BlockCount freed);
  void set_credit_address(BusAddress address) { credit_address_ = address; }

  /// Returns the error with which this write halted the context, if it did. A context that is
  /// halted or disabled ignores writes.
  HaltCause write(std::uint32_t offset, bool start_of_packet, ConstBytes bytes);

  [[nodiscard]] bool has_packet() const { return !complete_.empty(); }
  [[nodiscard]] RawPacket& front() { return complete_.front(); }
  /// Takes the oldest packet and frees its blocks.
  RawPacket pop();
  /// Drops every packet that has not left, and tells the host.
  void halt(HaltCause cause);
  void force_credits() { report(pio::DueToForce::kMask); }

  [[nodiscard]] HaltCause halt_cause() const { return halt_cause_; }
  [[nodiscard]] pio::BlockCount freed() const { return freed_; }
  /// Packets that were in the ring at a halt, or begun during one. No restart zeroes it.
  [[nodiscard]] std::uint64_t lost_packets() const { return lost_packets_; }

 private:
  static constexpr std::uint32_t kWordBytes = 8;

  HaltCause fill(std::uint32_t offset, bool start_of_packet, ConstBytes bytes);
  void accept_words(std::uint32_t offset_in_block, ConstBytes words);
  void accept_blocks(ConstBytes blocks);
  void discard_packets();
  void report(std::uint64_t reasons);

  PacketPool& pool_;
  SendMemory& memory_;
  EventSink& events_;
  BusAddress credit_address_ = 0;
  std::uint32_t blocks_ = 0;
  std::uint32_t threshold_blocks_ = 0;
  HaltCause halt_cause_ = HaltCause::kNone;

  std::uint32_t next_block_ = 0;
  std::uint32_t used_blocks_ = 0;
  pio::BlockCount freed_;
  std::uint32_t unreported_blocks_ = 0;

  std::array<std::uint8_t, pio::kBlockBytes> partial_block_{};
  std::uint32_t partial_words_ = 0;  ///< one bit for each word that has come
  RawPacket open_;
  std::uint32_t open_bytes_ = 0;
  std::uint32_t missing_blocks_ = 0;
  Fifo<RawPacket> complete_;
  std::uint64_t lost_packets_ = 0;
};

}  // namespace hfisim
