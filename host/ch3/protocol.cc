#include "hfisim/host/ch3/protocol.h"

#include "hfisim/host/ch3/counters.h"
#include "hfisim/host/ch3/decoder.h"
#include "hfisim/host/ch3/endpoint.h"
#include "hfisim/host/ch3/rudp_channel.h"
#include "hfisim/host/rudp/protocol.h"

namespace hfisim::ch3 {
namespace {

class Ch3Builder final : public StackBuilder {
 public:
  void declare(Settings& keys) override {
    keys.bytes("eager_limit", config_.eager_limit_bytes,
               "The longest standard or synchronous message that goes without a rendezvous.");
    keys.bytes("short_limit", config_.short_limit_bytes,
               "The longest blocking eager message that goes inside its header.")
        .range(0, kShortDataBytes);
    keys.bytes("ready_limit", config_.ready_limit_bytes,
               "The longest ready message that goes without a rendezvous.");
    keys.bytes("unexpected_budget", config_.unexpected_budget_bytes,
               "Memory for unexpected messages, each at its eager data plus 256 bytes. A message "
               "that does not fit ends its connection.")
        .range(0, std::uint64_t{1} << 40);
    keys.count("initial_request_reuse", config_.initial_request_reuse,
               "The reuse count in each request id when it is first given out.")
        .range(0, RequestReuse::kMax);
    keys.bytes("max_piece", channel_.max_piece_bytes,
               "The longest piece of the stream that the channel hands to CH3. The seed decides "
               "where it cuts.")
        .range(1, kMiB);
    rudp::declare(keys, channel_.rudp);
  }

  void validate() const override { rudp::validate(channel_.rudp); }

  [[nodiscard]] std::unique_ptr<Endpoint> build(const StackEnvironment& node) const override {
    return make_endpoint(config_, node, make_rudp_channel(channel_, node));
  }

 private:
  Config config_;
  RudpChannelConfig channel_;
};

NamedValues zero_counters() {
  NamedValues values = Counters{}.named();
  add_missing(values, rudp::protocol().zero_counters());
  return values;
}

}  // namespace

const Protocol& protocol() {
  static const Protocol ch3{
      .name = "ch3",
      .driver = DriverKind::kDatagrams,
      .max_message_bytes = kMaxMessageBytes,
      .max_tag = kMaxTag,
      .can = {.tags = true,
              .synchronous_send = true,
              .ready_send = true,
              .probe = true,
              .cancel_receive = true,
              .cancel_send = true,
              .communicators = true},
      .decoder = &decoder(),
      .make_builder = []() -> std::unique_ptr<StackBuilder> {
        return std::make_unique<Ch3Builder>();
      },
      .zero_counters = zero_counters,
  };
  return ch3;
}

}  // namespace hfisim::ch3
