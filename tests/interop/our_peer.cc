#include <chrono>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "hfisim/driver/hfi1/hfi1_port.h"
#include "hfisim/host/common/active_messages.h"
#include "hfisim/host/psm/endpoint.h"
#include "peer.h"

namespace hfisim::interop {
namespace {

constexpr PeerId kOther = 0;
constexpr OperationId kAwaited = 1;
constexpr OperationId kRequest = 2;
constexpr std::uint8_t kHandler = 7;
/// As short as the tests make libpsm2's.
constexpr double kTimerScale = 0.125;

Instant now() {
  static const auto start = std::chrono::steady_clock::now();
  return Instant{std::chrono::steady_clock::now() - start};
}

/// libpsm2 needs both ends to agree on these, so ours follows its switches.
psm::Config config() {
  return {.retry_limit = 10'000,
          .expected_tid = std::getenv("PSM2_TID") == nullptr,
          .checksum = std::getenv("PSM2_CHECKSUM") != nullptr};
}

class OurStack final : public Peer, private ActiveHandlers {
 public:
  OurStack()
      : port_(open_hfi1_port()),
        endpoint_(psm::make_endpoint(
            config(),
            {.hfi = port_.get(), .events = &events_, .seed = 1, .timer_scale = kTimerScale})) {
    endpoint_->active_messages()->set_handlers(*this);
  }

  [[nodiscard]] Address address() const override {
    return {load<std::uint64_t>(endpoint_->address_for(kOther).data()), kHandler};
  }

  void connect(Address other) override {
    EndpointAddress epid(sizeof other.epid);
    store<std::uint64_t>(epid.data(), other.epid);
    others_handler_ = static_cast<std::uint8_t>(other.handler);
    endpoint_->connect(kAwaited, kOther, epid, now());
    while (!poll()) std::this_thread::yield();
  }

  void disconnect() override {
    endpoint_->disconnect(kAwaited, kOther, now());
    while (!poll()) std::this_thread::yield();
  }

  void send(ConstBytes message, std::uint64_t tag, bool synchronous) override {
    endpoint_->tagged()->send_tagged({kAwaited, kOther, {&message, 1}}, tag,
                                     synchronous ? SendMode::kSynchronous : SendMode::kStandard,
                                     now());
  }

  void receive(Bytes buffer, std::uint64_t tag) override {
    endpoint_->tagged()->receive_tagged({kAwaited, kOther, {&buffer, 1}}, {tag}, now());
  }

  void request(const ActiveContents& contents) override {
    endpoint_->active_messages()->request(
        kRequest, kOther, {others_handler_, contents.arguments, contents.data}, true, now());
  }

  std::optional<std::size_t> poll() override {
    endpoint_->progress(now());
    while (const std::optional<Completion> completion = endpoint_->next_completion()) {
      if (completion->status != Status::kOk) throw std::runtime_error("an operation failed");
      if (completion->id == kAwaited) return completion->length_bytes;
    }
    return std::nullopt;
  }

  [[nodiscard]] NamedValues counters() const override { return endpoint_->inspect().counters(); }

 private:
  void on_active_message(PeerId /*peer*/, const ActiveMessage& message, bool /*is_reply*/,
                         Replier* replier) override {
    if (message.handler != kHandler) throw std::runtime_error("the wrong handler was called");
    handled.push_back({{message.arguments.begin(), message.arguments.end()},
                       {message.data.begin(), message.data.end()}});
    if (replier != nullptr) replier->reply({others_handler_, message.arguments, message.data});
  }

  NoEvents events_;
  std::unique_ptr<HfiPort> port_;
  std::unique_ptr<Endpoint> endpoint_;
  std::uint8_t others_handler_ = 0;
};

}  // namespace

std::unique_ptr<Peer> open_our_stack() { return std::make_unique<OurStack>(); }

}  // namespace hfisim::interop
