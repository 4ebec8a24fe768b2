// The part of the HFI that RTL can replace. A core sees headers and register accesses, never
// payload bytes or memory, and answers with the writes that the NIC around it must make.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "hfisim/base/layout/header.h"
#include "hfisim/base/time.h"

namespace hfisim {

/// What the link block learned by checking the whole packet.
struct LinkStatus {
  std::uint32_t received_bytes = kHeaderBytes;  ///< header and payload, without the ICRC
  bool sc4 = false;
  bool hcrc_error = false;
  bool icrc_error = false;
  bool dc_error = false;
  bool dc_uncorrectable = false;
  bool ecc_error = false;
};

struct Arrival {
  Header header;  ///< bytes that did not arrive are 0
  LinkStatus link;
  std::uint64_t packet = 0;  ///< its id in a run, for messages and waveforms; no core acts on it
};

struct RegisterAccess {
  std::uint32_t address = 0;  ///< chip offset
  bool is_write = false;
  std::uint64_t value = 0;
};

struct PayloadWrite {
  BusAddress address = 0;
  std::uint32_t length_bytes = 0;  ///< 0 if there is no write
  friend bool operator==(const PayloadWrite&, const PayloadWrite&) = default;
};

struct QueueEntry {
  /// The RHF's place. The header is written first, to the bytes that end there.
  BusAddress rhf_address = 0;
  std::optional<Header> header;  ///< absent if entries are too small to hold one
  std::uint64_t rhf = 0;
  friend bool operator==(const QueueEntry&, const QueueEntry&) = default;
};

/// The 64-bit copy of RcvHdrTail.
struct TailWrite {
  BusAddress address = 0;
  std::uint32_t tail_dwords = 0;
  friend bool operator==(const TailWrite&, const TailWrite&) = default;
};

/// What the counters need to know, since a dropped or suppressed header leaves no RHF.
struct ReceiveEvents {
  bool header_overflow = false;
  bool eager_full = false;
  bool tid_invalid = false;
  bool sequence_mismatch = false;
  bool generation_mismatch = false;
  bool header_suppressed = false;
  bool fecn_diverted = false;
  friend bool operator==(const ReceiveEvents&, const ReceiveEvents&) = default;
};

/// All that one packet causes. The writes are made in the order of the members.
struct Delivery {
  std::uint32_t context = 0;
  /// Consecutive pieces of the payload, from its first byte. A TID pair can need two.
  std::array<PayloadWrite, 2> payload;
  std::optional<QueueEntry> entry;
  std::optional<TailWrite> tail;
  ReceiveEvents events;
  friend bool operator==(const Delivery&, const Delivery&) = default;
};

/// Hears of packets and register accesses in the order in which they took effect.
class RetireSink {
 public:
  virtual ~RetireSink() = default;
  /// The oldest packet in the core is done.
  virtual void retire_packet(const Delivery& delivery) = 0;
  /// The oldest register access is done. `read_value` is 0 for a write.
  virtual void retire_access(std::uint64_t read_value) = 0;
  /// The oldest packet has begun to wait for the host, as DontDropEgrFull or DontDropRHQFull asks.
  virtual void packet_stalled(bool for_eager_space) = 0;
};

/// Packets retire in order, and so do register accesses, but the two streams may interleave. An
/// access passes a stalled packet, which is how the host releases it. A core queues what it cannot
/// take yet. Times are counted from the start of the run and never go back.
class ReceiveCore {
 public:
  virtual ~ReceiveCore() = default;
  virtual void submit(const Arrival& arrival, CoreClocks now) = 0;
  virtual void submit(const RegisterAccess& access, CoreClocks now) = 0;
  /// Retires all that is due by `now`, and says when to call again. Nothing means that only another
  /// submit() can make work. After a submit(), call it to learn the new time. The sink must not
  /// call back into the core.
  virtual std::optional<CoreClocks> advance(CoreClocks now, RetireSink& sink) = 0;
};

}  // namespace hfisim
