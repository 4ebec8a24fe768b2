// The HFI's send side without time: its registers, PIO contexts, SDMA engines and counters.
// Whoever owns it decides which sender goes next, and when.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "hfisim/base/events.h"
#include "hfisim/base/layout/send_registers.h"
#include "hfisim/base/named_values.h"
#include "hfisim/base/time.h"
#include "hfisim/model/logic/send/pio_context.h"
#include "hfisim/model/logic/send/sdma_engine.h"

namespace hfisim {

struct Outgoing {
  PacketPtr packet;  ///< null if the send checks refused it
  /// StaticRateControl: the sender's next packet starts no sooner than this after this one ends.
  CoreClocks pause{0};
};

struct SendCounters {
  std::uint64_t packets = 0;
  std::uint64_t dwords = 0;
  std::uint64_t flits = 0;
  std::uint64_t bad_headers = 0;
  std::uint64_t bad_lengths = 0;
  std::uint64_t halts = 0;
  std::uint64_t resets = 0;
  std::uint64_t halt_losses = 0;

  [[nodiscard]] NamedValues values() const;
};

/// A sender is a send context or an SDMA engine, numbered as in send_registers.h.
class SendLogic {
 public:
  SendLogic(std::uint32_t nic, PacketPool& pool, SendMemory& memory, EventSink& events)
      : nic_(nic), pool_(pool), memory_(memory), events_(events) {}

  [[nodiscard]] static constexpr bool is_register(std::uint64_t address) {
    return address >= reg::kSendBase && address < reg::kSendEnd;
  }
  [[nodiscard]] static constexpr bool is_pio(std::uint64_t address) {
    return address >= reg::kPioBase && address < reg::kPioEnd &&
           reg::pio_window::context(static_cast<std::uint32_t>(address - reg::kPioBase)) <
               reg::kContexts;
  }

  /// Only SendStatus and SendCheck read as other than 0.
  [[nodiscard]] std::uint64_t read(std::uint32_t address);
  /// These two take an address that passes is_register() and is_pio(). Each returns the sender that
  /// it reached, which may now have work.
  std::uint32_t write(std::uint32_t address, std::uint64_t value);
  std::uint32_t write_pio(std::uint32_t address, ConstBytes bytes);

  /// Whether it has a packet, or descriptors from which to fetch one.
  [[nodiscard]] bool has_work(std::uint32_t sender);
  /// Lets an engine read its next packet, and returns the bytes that crossed the bus.
  std::uint32_t fetch(std::uint32_t sender);
  /// The packet that take() would give, or null.
  [[nodiscard]] const Packet* next_packet(std::uint32_t sender);
  /// Checks and finishes that packet, and gives the host its space back. A refused packet halts a
  /// context, whereas an engine goes on.
  [[nodiscard]] Outgoing take(std::uint32_t sender);

  /// Halts a send context as an error would, unless it is halted already.
  void halt(std::uint32_t sender);

  [[nodiscard]] SendCounters counters() const;

 private:
  PioContext& context(std::uint32_t sender);
  SdmaEngine& engine(std::uint32_t sender);
  void write_context(std::uint32_t sender, std::uint32_t offset, std::uint64_t value);
  void write_engine(SdmaEngine& target, std::uint32_t offset, std::uint64_t value);
  void note_halt(std::uint32_t sender, HaltCause cause);

  std::uint32_t nic_;
  PacketPool& pool_;
  SendMemory& memory_;
  EventSink& events_;
  // Made on first use, since most never are.
  std::array<std::unique_ptr<PioContext>, reg::kContexts> contexts_;
  std::array<std::unique_ptr<SdmaEngine>, reg::kEngines> engines_;
  std::array<std::uint64_t, reg::kSenders> rules_{};
  SendCounters counters_;
};

}  // namespace hfisim
