// What all the parts of one endpoint share.
#pragma once

#include <cstdint>
#include <deque>
#include <memory_resource>

#include "hfisim/host/common/protocol.h"
#include "hfisim/host/common/timers.h"
#include "hfisim/host/rudp/counters.h"

namespace hfisim::rudp {

/// A scenario's [host] table.
struct Config {
  std::uint32_t window_packets = 256;
  Duration retransmit_timeout = std::chrono::milliseconds{5};
  // Together these give up after 74 s, which is later than the engine's watchdog.
  Duration max_retransmit_timeout = std::chrono::milliseconds{250};
  std::uint32_t retry_limit = 300;
  std::uint32_t initial_sequence = 0;
};

/// How packets reach one peer.
struct Route {
  PeerId peer = 0;
  std::uint32_t src_peer_id = 0;  ///< the peer's own number for the connection (RUDP-2)
  std::size_t segment_bytes = 0;
};

struct Context {
  const Config config;
  DatagramDriver& driver;
  EventSink& events;
  const double timer_scale;

  /// The time given to the call in progress.
  Instant now;
  Counters counters;
  std::uint64_t advances = 0;
  /// Posted, and neither acknowledged nor failed.
  std::size_t queued_sends = 0;
  TimerQueue timers;
  std::pmr::unsynchronized_pool_resource memory;
  std::pmr::deque<Completion> completions{&memory};
};

}  // namespace hfisim::rudp
