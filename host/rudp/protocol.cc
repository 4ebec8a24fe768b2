#include "hfisim/host/rudp/protocol.h"

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/host/rudp/decoder.h"
#include "hfisim/host/rudp/endpoint.h"
#include "hfisim/host/rudp/wire.h"

namespace hfisim::rudp {
namespace {

constexpr Duration kShortestTimeout = std::chrono::microseconds{1};
constexpr Duration kLongestTimeout = std::chrono::seconds{10};

double in_milliseconds(Duration duration) {
  return std::chrono::duration<double, std::milli>(duration).count();
}

class RudpBuilder final : public StackBuilder {
 public:
  void declare(Settings& keys) override {
    keys.count("window", config_.window_packets,
               "Packets that a connection may have unacknowledged.")
        .range(1, 16384);
    keys.time("retransmit_timeout", config_.retransmit_timeout,
              "The first wait for an ACK. It doubles with each timeout in a row.")
        .range(kShortestTimeout, kLongestTimeout);
    keys.time("max_retransmit_timeout", config_.max_retransmit_timeout, "Where the doubling stops.")
        .range(kShortestTimeout, kLongestTimeout);
    keys.count("retry_limit", config_.retry_limit,
               "Retries in a row that draw no ACK, after which the peer is unreachable. A peer "
               "that merely has no receive posted still answers.")
        .range(1, 100'000);
    keys.count("initial_sequence", config_.initial_sequence,
               "The first sequence number of every connection, both ways.")
        .range(0, Sequence::kMax);
  }

  void validate() const override {
    if (config_.retransmit_timeout <= config_.max_retransmit_timeout) return;
    throw InputError(fmt::format(
        "host.retransmit_timeout = {}ms: it is above host.max_retransmit_timeout, which is {}ms; "
        "raise that too",
        in_milliseconds(config_.retransmit_timeout),
        in_milliseconds(config_.max_retransmit_timeout)));
  }

  [[nodiscard]] std::unique_ptr<Endpoint> build(const StackEnvironment& node) const override {
    return make_endpoint(config_, node);
  }

 private:
  Config config_;
};

std::unique_ptr<StackBuilder> make_builder() { return std::make_unique<RudpBuilder>(); }

}  // namespace

const Protocol& protocol() {
  static const Protocol rudp{
      .name = "rudp",
      .driver = DriverKind::kDatagrams,
      .max_message_bytes = kMaxMessageBytes,
      .decoder = &decoder(),
      .make_builder = make_builder,
      .zero_counters = [] { return Counters{}.named(); },
  };
  return rudp;
}

}  // namespace hfisim::rudp
