#include "hfisim/host/psm/protocol.h"

#include "hfisim/host/psm/counters.h"
#include "hfisim/host/psm/decoder.h"
#include "hfisim/host/psm/endpoint.h"
#include "hfisim/host/psm/psn.h"

namespace hfisim::psm {
namespace {

class Builder final : public StackBuilder {
 public:
  void declare(Settings& keys) override {
    keys.count("initial_psn", config_.initial_psn,
               "The first PSN of both go-back-N flows, both ways, cut to 24 bits without "
               "`extended_psn`. Tidflows always start at 0.")
        .range(0, Psn::kExtendedMask);
    keys.bytes("window", config_.window_bytes,
               "The most bytes in one expected-TID grant or one SDMA request.")
        .range(kPageBytes, 4 * kMiB)
        .multiple_of(kPageBytes);
    keys.count("retry_limit", config_.retry_limit,
               "Unanswered probes of one flow in a row, after which the peer is unreachable.")
        .range(1, 1'000'000);
    keys.flag("expected_tid", config_.expected_tid,
              "Receive long messages by expected TID. If false, they come as LONG_DATA.");
    keys.count("flow_credits", config_.flow_credits,
               "Packets that a flow may have unacknowledged before it stops sending.")
        .range(1, 1024);
  }

  /// Every combination of values in range works.
  void validate() const override {}

  [[nodiscard]] std::unique_ptr<Endpoint> build(const StackEnvironment& node) const override {
    return make_endpoint(config_, node);
  }

 private:
  Config config_;
};

}  // namespace

const Protocol& protocol() {
  static const Protocol psm{
      .name = "psm",
      .max_message_bytes = kMaxMessageBytes,
      .can = {.tags = true, .tag_masks = true, .synchronous_send = true},
      .decoder = &decoder(),
      .make_builder = []() -> std::unique_ptr<StackBuilder> { return std::make_unique<Builder>(); },
      .zero_counters = [] { return Counters{}.named(); },
  };
  return psm;
}

}  // namespace hfisim::psm
