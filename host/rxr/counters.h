// The stack's counters (docs/spec/rxr.md, Counters).
#pragma once

#include <cstdint>

#include "hfisim/base/named_values.h"
#include "hfisim/host/rxr/srd/shared.h"

namespace hfisim::rxr {

struct Counters : srd::Counters {
  std::uint64_t eager_sends = 0;
  std::uint64_t medium_sends = 0;
  std::uint64_t long_cts_sends = 0;
  std::uint64_t long_read_sends = 0;
  std::uint64_t eager_writes = 0;
  std::uint64_t long_cts_writes = 0;
  std::uint64_t long_read_writes = 0;
  std::uint64_t short_reads = 0;
  std::uint64_t long_reads = 0;
  std::uint64_t device_reads = 0;
  std::uint64_t atomics_sent = 0;
  std::uint64_t atomics_applied = 0;
  std::uint64_t handshake_send = 0;
  std::uint64_t handshake_recv = 0;
  std::uint64_t raw_addresses = 0;
  std::uint64_t cts_send = 0;
  std::uint64_t credit_waits = 0;
  std::uint64_t unexpected_messages = 0;
  std::uint64_t held_messages = 0;
  std::uint64_t reorder_overflows = 0;
  std::uint64_t truncated_receives = 0;
  std::uint64_t cancelled_receives = 0;
  std::uint64_t discarded_messages = 0;
  std::uint64_t no_buffer_refusals = 0;
  std::uint64_t store_full_refusals = 0;
  std::uint64_t rnr_resends = 0;
  std::uint64_t rnr_backoffs = 0;
  std::uint64_t rnr_exhausted = 0;
  std::uint64_t reissued_operations = 0;
  std::uint64_t shared_memory_packets = 0;
  std::uint64_t retired_packets = 0;
  std::uint64_t unknown_packets = 0;
  std::uint64_t unsupported_packets = 0;
  std::uint64_t stale_ids = 0;

  [[nodiscard]] NamedValues named() const {
    return {
        {"eager_sends", eager_sends},
        {"medium_sends", medium_sends},
        {"long_cts_sends", long_cts_sends},
        {"long_read_sends", long_read_sends},
        {"eager_writes", eager_writes},
        {"long_cts_writes", long_cts_writes},
        {"long_read_writes", long_read_writes},
        {"short_reads", short_reads},
        {"long_reads", long_reads},
        {"device_reads", device_reads},
        {"atomics_sent", atomics_sent},
        {"atomics_applied", atomics_applied},
        {"handshake_send", handshake_send},
        {"handshake_recv", handshake_recv},
        {"raw_addresses", raw_addresses},
        {"cts_send", cts_send},
        {"credit_waits", credit_waits},
        {"unexpected_messages", unexpected_messages},
        {"held_messages", held_messages},
        {"reorder_overflows", reorder_overflows},
        {"truncated_receives", truncated_receives},
        {"cancelled_receives", cancelled_receives},
        {"discarded_messages", discarded_messages},
        {"no_buffer_refusals", no_buffer_refusals},
        {"store_full_refusals", store_full_refusals},
        {"rnr_resends", rnr_resends},
        {"rnr_backoffs", rnr_backoffs},
        {"rnr_exhausted", rnr_exhausted},
        {"reissued_operations", reissued_operations},
        {"shared_memory_packets", shared_memory_packets},
        {"retired_packets", retired_packets},
        {"unknown_packets", unknown_packets},
        {"unsupported_packets", unsupported_packets},
        {"stale_ids", stale_ids},
        {"packets_sent", packets_sent},
        {"send_rexmit", send_rexmit},
        {"timeouts", timeouts},
        {"ack_send", ack_send},
        {"probe_send", probe_send},
        {"rnr_retries", rnr_retries},
        {"driver_busy", driver_busy},
        {"duplicate_packets", duplicate_packets},
        {"stale_connids", stale_connids},
        {"malformed_packets", malformed_packets},
        {"stray_packets", stray_packets},
        {"denied_requests", denied_requests},
        {"peer_restarts", peer_restarts},
        {"unreachable_peers", unreachable_peers},
    };
  }
};

}  // namespace hfisim::rxr
