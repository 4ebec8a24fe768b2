#include "hfisim/host/rudp/config.h"

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/host/rudp/wire.h"

namespace hfisim::rudp {
namespace {

constexpr Duration kShortestTimeout = std::chrono::microseconds{1};
constexpr Duration kLongestTimeout = std::chrono::seconds{10};

double in_milliseconds(Duration duration) {
  return std::chrono::duration<double, std::milli>(duration).count();
}

}  // namespace

void declare(Settings& keys, Config& config) {
  keys.count("window", config.window_packets, "Packets that a connection may have unacknowledged.")
      .range(1, 16384);
  keys.time("retransmit_timeout", config.retransmit_timeout,
            "The first wait for an ACK. It doubles with each timeout in a row.")
      .range(kShortestTimeout, kLongestTimeout);
  keys.time("max_retransmit_timeout", config.max_retransmit_timeout, "Where the doubling stops.")
      .range(kShortestTimeout, kLongestTimeout);
  keys.count("retry_limit", config.retry_limit,
             "Retries in a row that draw no ACK, after which the peer is unreachable. A peer "
             "that merely has no receive posted still answers.")
      .range(1, 100'000);
  keys.count("initial_sequence", config.initial_sequence,
             "The first sequence number of every connection, both ways.")
      .range(0, Sequence::kMax);
}

void validate(const Config& config) {
  if (config.retransmit_timeout <= config.max_retransmit_timeout) return;
  throw InputError(fmt::format(
      "host.retransmit_timeout = {}ms: it is above host.max_retransmit_timeout, which is {}ms; "
      "raise that too",
      in_milliseconds(config.retransmit_timeout), in_milliseconds(config.max_retransmit_timeout)));
}

}  // namespace hfisim::rudp
