#include <array>
#include <stdexcept>

#include <fmt/core.h>
#include <psm2.h>
#include <psm2_am.h>
#include <psm2_mq.h>

#include "peer.h"

namespace hfisim::interop {
namespace {

constexpr std::int64_t kPatienceNanoseconds = 60'000'000'000;

void check(psm2_error_t error, const char* call) {
  if (error == PSM2_OK || error == PSM2_OK_NO_PROGRESS) return;
  throw std::runtime_error(fmt::format("{}: {}", call, psm2_error_get_string(error)));
}

class Libpsm2 final : public Peer {
 public:
  Libpsm2() {
    int major = PSM2_VERNO_MAJOR;
    int minor = PSM2_VERNO_MINOR;
    check(psm2_init(&major, &minor), "psm2_init");
    const psm2_uuid_t job{1};
    psm2_ep_open_opts options{};
    check(psm2_ep_open_opts_get_defaults(&options), "psm2_ep_open_opts_get_defaults");
    check(psm2_ep_open(job, &options, &endpoint_, &epid_), "psm2_ep_open");
    check(psm2_mq_init(endpoint_, PSM2_MQ_ORDERMASK_ALL, nullptr, 0, &queue_), "psm2_mq_init");
    const psm2_am_handler_2_fn_t handler = handle;
    void* self = this;
    check(psm2_am_register_handlers_2(endpoint_, &handler, 1, &self, &handler_),
          "psm2_am_register_handlers_2");
  }
  Libpsm2(const Libpsm2&) = delete;
  Libpsm2& operator=(const Libpsm2&) = delete;
  ~Libpsm2() override {
    psm2_ep_close(endpoint_, PSM2_EP_CLOSE_FORCE, 0);
    psm2_finalize();
  }

  [[nodiscard]] Address address() const override {
    return {epid_, static_cast<std::uint64_t>(handler_)};
  }

  void connect(Address other) override {
    psm2_error_t error{};
    check(
        psm2_ep_connect(endpoint_, 1, &other.epid, nullptr, &error, &other_, kPatienceNanoseconds),
        "psm2_ep_connect");
    others_handler_ = static_cast<psm2_handler_t>(other.handler);
  }

  void disconnect() override {
    psm2_error_t error{};
    check(psm2_ep_disconnect(endpoint_, 1, &other_, nullptr, &error, kPatienceNanoseconds),
          "psm2_ep_disconnect");
    check(error, "psm2_ep_disconnect");
  }

  void send(ConstBytes message, std::uint64_t tag, bool synchronous) override {
    check(
        psm2_mq_isend(queue_, other_, synchronous ? PSM2_MQ_FLAG_SENDSYNC : 0, tag, message.data(),
                      static_cast<std::uint32_t>(message.size()), nullptr, &open_),
        "psm2_mq_isend");
  }

  void receive(Bytes buffer, std::uint64_t tag) override {
    check(psm2_mq_irecv(queue_, tag, ~std::uint64_t{0}, 0, buffer.data(),
                        static_cast<std::uint32_t>(buffer.size()), nullptr, &open_),
          "psm2_mq_irecv");
  }

  void request(const ActiveContents& contents) override {
    ActiveContents own = contents;
    std::array<psm2_amarg_t, 10> arguments{};
    for (std::size_t at = 0; at < own.arguments.size(); ++at)
      arguments.at(at).u64 = own.arguments[at];
    is_requester_ = true;
    check(psm2_am_request_short(other_, others_handler_, arguments.data(),
                                static_cast<int>(own.arguments.size()), own.data.data(),
                                own.data.size(), PSM2_AM_FLAG_NONE, nullptr, nullptr),
          "psm2_am_request_short");
  }

  std::optional<std::size_t> poll() override {
    check(psm2_poll(endpoint_), "psm2_poll");
    psm2_mq_status_t status{};
    if (open_ == nullptr || psm2_mq_test(&open_, &status) != PSM2_OK) return std::nullopt;
    check(status.error_code, "psm2_mq_test");
    return status.msg_length;  // nbytes is for receives alone
  }

 private:
  static int handle(psm2_am_token_t token, psm2_amarg_t* arguments, int count, void* data,
                    std::uint32_t length, void* context) {
    Libpsm2& self = *static_cast<Libpsm2*>(context);
    const auto* bytes = static_cast<const std::uint8_t*>(data);
    ActiveContents& contents =
        self.handled.emplace_back(ActiveContents{.data{bytes, bytes + length}});
    for (int at = 0; at < count; ++at) contents.arguments.push_back(arguments[at].u64);
    if (!self.is_requester_) {
      psm2_am_reply_short(token, self.others_handler_, arguments, count, data, length,
                          PSM2_AM_FLAG_NONE, nullptr, nullptr);
    }
    return 0;
  }

  psm2_ep_t endpoint_ = nullptr;
  psm2_epid_t epid_ = 0;
  psm2_mq_t queue_ = nullptr;
  int handler_ = 0;
  psm2_epaddr_t other_ = nullptr;
  psm2_handler_t others_handler_ = 0;
  psm2_mq_req_t open_ = nullptr;
  bool is_requester_ = false;
};

}  // namespace

std::unique_ptr<Peer> open_libpsm2() { return std::make_unique<Libpsm2>(); }

}  // namespace hfisim::interop
