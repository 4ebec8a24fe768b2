#include "hfisim/scenarios/engine/exec/device_server.h"

#include <algorithm>

#include <rdma/hfi/hfi1_user.h>

#include "hfisim/driver/preload/protocol.h"

namespace hfisim::exec {

using preload::Call;

/// One open of the device. It outlives its connection until the NIC has done with its memory.
class DeviceServer::Client {
 public:
  Client(Descriptor calls, NicSource& nics) : calls_(std::move(calls)), nics_(nics) {}

  [[nodiscard]] bool is_open() const { return calls_.get() >= 0; }
  [[nodiscard]] bool has_open_context() const { return is_open() && context_; }
  [[nodiscard]] pollfd calls() const { return {.fd = calls_.get(), .events = POLLIN}; }
  /// It hangs up when the program's descriptor is closed, by whatever means.
  [[nodiscard]] pollfd device() const { return {.fd = device_.get()}; }

  bool forward_pio() { return has_open_context() && context_->nic().forward_pio(); }

  void answer() {
    preload::Request request;
    preload::Attached received{};
    const bool is_whole = preload::receive_message(calls_.get(), request, received);
    Descriptor memory(received[0]);
    Descriptor device(received[1]);
    const bool opens = request.call == Call::kOpen;
    if (!is_whole || opens == memory_.has_value() || (opens && device.get() < 0)) return close();

    preload::Reply reply;
    if (opens) {
      memory_.emplace(std::move(memory));
      device_ = std::move(device);
    } else if (request.call == Call::kClose) {
      const Descriptor calls = std::move(calls_);
      leave();
      preload::send_message(calls.get(), reply, preload::kNothingAttached);
      return;
    } else {
      forward_pio();  // what was written before the call takes effect before it
      reply = carry_out(request);
    }
    const bool maps = request.call == Call::kMmap && reply.result >= 0;
    if (!preload::send_message(calls_.get(), reply, {maps ? context_->shared_file() : -1, -1})) {
      close();
    }
  }

  void close() {
    if (!is_open()) return;
    calls_ = Descriptor();
    leave();
  }

  /// Returns whether the client can be forgotten.
  bool publish() {
    if (!is_open()) return !context_ || context_->nic().release();
    // A full socket is as readable as it can be.
    if (context_ && context_->publish()) send(device_.get(), "!", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    return false;
  }

 private:
  void leave() {
    device_ = Descriptor();
    if (!context_) return;
    context_->nic().close();
    nics_.on_node_left(context_->info());
  }

  preload::Reply carry_out(const preload::Request& request) {
    const auto [first, second, third] = request.arguments;
    const auto command = static_cast<std::uint32_t>(first);
    if (request.call == Call::kIoctl && command == HFI1_IOCTL_GET_VERS) {
      return {memory_->put(second, interface_version()) ? 0 : -EFAULT};
    }
    if (request.call == Call::kIoctl && command == HFI1_IOCTL_ASSIGN_CTXT) return assign(second);
    if (!context_) return {-EINVAL};
    if (request.call == Call::kIoctl) return {context_->ioctl(command, second)};
    if (request.call == Call::kMmap) return {context_->mmap(first, second, third)};
    if (request.call == Call::kWritev) return {context_->writev(first, second)};
    return {-EINVAL};
  }

  preload::Reply assign(std::uint64_t argument) {
    hfi1_user_info wanted{};
    if (!memory_->get(argument, wanted)) return {-EFAULT};
    if (wanted.userversion >> HFI1_SWMAJOR_SHIFT != HFI1_USER_SWMAJOR) return {-ENODEV};
    if (context_ || wanted.subctxt_cnt != 0) return {-EINVAL};
    context_.emplace(nics_.add_node(), *memory_);
    return {.lid = context_->info().lid, .mtu_bytes = context_->info().mtu_bytes};
  }

  Descriptor calls_;
  NicSource& nics_;
  Descriptor device_;
  std::optional<AddressSpace> memory_;
  std::optional<ContextFile> context_;
};

DeviceServer::DeviceServer(int listener, int stop, NicSource& nics)
    : listener_(listener), stop_(stop), nics_(nics) {}

DeviceServer::~DeviceServer() = default;

bool DeviceServer::take_turn(std::optional<Duration> patience) {
  polled_ = {{.fd = stop_, .events = POLLIN}, {.fd = listener_, .events = POLLIN}};
  for (const Client& client : clients_) {
    polled_.insert(polled_.end(), {client.calls(), client.device()});
  }
  const auto wait = std::chrono::ceil<std::chrono::nanoseconds>(patience.value_or(Duration{0}));
  const timespec timeout{wait.count() / std::nano::den, wait.count() % std::nano::den};
  const int ready = ppoll(polled_.data(), polled_.size(), patience ? &timeout : nullptr, nullptr);
  if (ready < 0 && errno != EINTR) throw_cannot("wait for the programs");

  bool worked = ready > 0;
  auto polled = polled_.begin() + 2;
  for (Client& client : clients_) {
    if (polled++->revents != 0) client.answer();
    if (polled++->revents != 0) client.close();
    worked |= client.forward_pio();
  }
  if (polled_[1].revents != 0) accept_client();
  is_stopped_ = polled_[0].revents != 0;
  return worked;
}

void DeviceServer::accept_client() {
  Descriptor calls(accept4(listener_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (calls.get() < 0) {
    if (errno == EAGAIN || errno == ECONNABORTED || errno == EINTR) return;
    throw_cannot("serve another open of the device");
  }
  // An abstract socket has no permissions of its own.
  if (preload::is_own_user(calls.get())) clients_.emplace_back(std::move(calls), nics_);
}

void DeviceServer::publish() {
  clients_.remove_if([](Client& client) { return client.publish(); });
}

void DeviceServer::close_all() {
  for (Client& client : clients_) client.close();
}

bool DeviceServer::has_open_context() const {
  return std::ranges::any_of(clients_, &Client::has_open_context);
}

}  // namespace hfisim::exec
