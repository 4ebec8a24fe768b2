#include "hfisim/host/psm/protocol.h"

#include "hfisim/host/psm/counters.h"
#include "hfisim/host/psm/decoder.h"
#include "hfisim/host/psm/endpoint.h"
#include "hfisim/host/psm/keys.h"

namespace hfisim::psm {
namespace {

class Builder final : public StackBuilder {
 public:
  void declare(Settings& keys) override { declare_keys(keys, config_); }
  void validate() const override { psm::validate(config_); }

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
      .can = {.tags = true,
              .tag_masks = true,
              .synchronous_send = true,
              .probe = true,
              .cancel_receive = true,
              .active_messages = true},
      .decoder = &decoder(),
      .make_builder = []() -> std::unique_ptr<StackBuilder> { return std::make_unique<Builder>(); },
      .zero_counters = [] { return Counters{}.named(); },
  };
  return psm;
}

}  // namespace hfisim::psm
