#include "hfisim/host/rudp/protocol.h"

#include "hfisim/host/rudp/decoder.h"
#include "hfisim/host/rudp/endpoint.h"
#include "hfisim/host/rudp/wire.h"

namespace hfisim::rudp {
namespace {

class RudpBuilder final : public StackBuilder {
 public:
  void declare(Settings& keys) override { rudp::declare(keys, config_); }

  void validate() const override { rudp::validate(config_); }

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
