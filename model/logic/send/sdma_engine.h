// One SDMA engine: it walks a descriptor ring in host memory and gathers one packet at a time.
// The ring is empty when head equals tail, so one descriptor always stays unused.
#pragma once

#include <cstdint>

#include "hfisim/base/events.h"
#include "hfisim/model/logic/send/sender.h"

namespace hfisim {

class SdmaEngine {
 public:
  SdmaEngine(PacketPool& pool, SendMemory& memory, EventSink& events)
      : pool_(pool), memory_(memory), events_(events) {}

  /// Forgets the packet in hand. With 0 descriptors the engine is disabled. A `start` beyond the
  /// ring counts as 0.
  void restart(std::uint32_t descriptors, std::uint32_t start);
  void set_ring_address(BusAddress address) { ring_address_ = address; }
  void set_head_address(BusAddress address) { head_address_ = address; }
  /// An index beyond the ring is ignored.
  void set_tail(std::uint32_t tail);

  [[nodiscard]] bool has_descriptors() const { return head_ != tail_; }
  /// Reads descriptors and their data until a packet is whole or the ring is empty. Returns the
  /// bytes that crossed the bus.
  std::uint32_t fetch();

  [[nodiscard]] bool has_packet() const { return whole_; }
  [[nodiscard]] RawPacket& front() { return raw_; }
  /// Takes the packet, and reports the head if its last descriptor asked for that.
  RawPacket pop();

  [[nodiscard]] std::uint32_t head() const { return head_; }

 private:
  void gather(std::uint64_t word, RawPacket& raw);

  PacketPool& pool_;
  SendMemory& memory_;
  EventSink& events_;
  BusAddress ring_address_ = 0;
  BusAddress head_address_ = 0;
  std::uint32_t descriptors_ = 0;
  std::uint32_t head_ = 0;
  std::uint32_t tail_ = 0;
  std::uint32_t restarts_ = 0;

  RawPacket raw_;
  bool whole_ = false;
  bool report_head_ = false;
};

}  // namespace hfisim
