#include "hfisim/driver/udp/udp_port.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include <fmt/core.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "hfisim/base/errors.h"
#include "hfisim/driver/api/failed_call.h"
#include "hfisim/driver/api/peer_book.h"
#include "hfisim/driver/api/port_counters.h"
#include "hfisim/driver/udp/udp_socket.h"

namespace hfisim {
namespace udp {
namespace {

constexpr std::size_t kSendSlots = 64;
constexpr std::size_t kReceiveBatch = 16;

/// Lack of memory, of a route or of a listener may pass, and so may a packet filter's EPERM.
bool is_permanent(int send_error) {
  constexpr std::array kErrors{EMSGSIZE, EINVAL, EACCES,   EAFNOSUPPORT,
                               EPIPE,    EBADF,  ENOTSOCK, EFAULT};
  return std::ranges::count(kErrors, send_error) != 0;
}

[[noreturn]] void throw_failed_send(const msghdr& message, int error) {
  std::size_t length = 0;
  for (const iovec& piece : std::span(message.msg_iov, message.msg_iovlen)) length += piece.iov_len;
  const char* remedy =
      error == EMSGSIZE ? "; the route's MTU is too small for that, so lower --port-mtu" : "";
  throw DriverError(failed_call(fmt::format("sendmmsg of {} bytes", length), error) + remedy);
}

class UdpPort final : public DevicePort {
 public:
  explicit UdpPort(const UdpOptions& options)
      : socket_(options),
        wakeups_(epoll_create1(EPOLL_CLOEXEC), "epoll_create1"),
        receive_memory_(kReceiveBatch * max_bytes()) {
    watch(EPOLL_CTL_ADD, EPOLLIN);
    for (std::size_t i = 0; i < kReceiveBatch; ++i) {
      ReceiveSlot& slot = receive_slots_[i];
      slot.buffer = {&receive_memory_[i * max_bytes()], max_bytes()};
      receives_[i].msg_hdr = {.msg_name = &slot.source,
                              .msg_namelen = sizeof slot.source,
                              .msg_iov = &slot.buffer,
                              .msg_iovlen = 1};
    }
  }

  [[nodiscard]] DatagramAddress address() const override { return socket_.address().encode(); }

  void add_peer(DatagramPeer peer, ConstBytes address) override {
    PortAddress decoded = PortAddress::decode(address, socket_.address().socket);
    decoded.max_datagram_bytes = std::min(decoded.max_datagram_bytes, max_bytes());
    peers_.add(peer, decoded, decoded.socket.endpoint());
  }

  [[nodiscard]] std::size_t max_datagram_bytes(DatagramPeer peer) const override {
    return peers_.destination(peer).max_datagram_bytes;
  }

  [[nodiscard]] std::size_t receive_capacity() const override { return socket_.receive_capacity(); }

  std::optional<SendTicket> send(DatagramPeer peer, ConstBytes head,
                                 std::span<const ConstBytes> borrowed) override {
    const PortAddress& destination = peers_.destination(peer);
    ensure(borrowed.size() <= kMaxBorrowedPieces, "a datagram has few enough pieces");
    if (is_full()) flush();
    if (is_full()) {
      ++counters_.tx_busy;
      refused_send_ = true;
      return std::nullopt;
    }

    SendSlot& slot = send_slots_[queued_ % kSendSlots];
    slot.destination = destination.socket;
    slot.head.assign(head.begin(), head.end());
    slot.pieces[0] = {slot.head.data(), head.size()};
    std::size_t pieces = 1;
    std::size_t length = head.size();
    for (const ConstBytes piece : borrowed) {
      slot.pieces[pieces++] = {const_cast<std::uint8_t*>(piece.data()), piece.size()};
      length += piece.size();
    }
    ensure(length <= destination.max_datagram_bytes, "a datagram fits the port");
    sends_[queued_ % kSendSlots].msg_hdr = {.msg_name = &slot.destination,
                                            .msg_namelen = slot.destination.size(),
                                            .msg_iov = slot.pieces.data(),
                                            .msg_iovlen = pieces};
    counters_.tx_bytes += length;
    ++counters_.tx_datagrams;
    return queued_++;
  }

  void flush() override {
    blocked_ = false;
    while (done_ < queued_ && !blocked_) send_batch();
  }

  SendTicket sends_done() override {
    if (blocked_) flush();
    return done_;
  }

  std::optional<Datagram> poll() override {
    if (blocked_) flush();
    while (next_receive_ < received_ || receive_batch()) {
      const mmsghdr& message = receives_[next_receive_];
      const ReceiveSlot& slot = receive_slots_[next_receive_++];
      if ((message.msg_hdr.msg_flags & MSG_TRUNC) != 0) {
        ++counters_.rx_errors;
        continue;
      }
      ++counters_.rx_datagrams;
      counters_.rx_bytes += message.msg_len;
      const std::optional<DatagramPeer> sender = peers_.sender(slot.source.endpoint());
      if (!sender) ++counters_.rx_strangers;
      return Datagram{sender,
                      {static_cast<const std::uint8_t*>(slot.buffer.iov_base), message.msg_len}};
    }
    return std::nullopt;
  }

  [[nodiscard]] NamedValues counters() const override {
    NamedValues values = counters_.values();
    add_missing(values, {{"PortRxOverflows", socket_.overflows()}});
    return values;
  }

  bool prepare_to_sleep() override {
    const bool had_unsent = done_ < queued_;
    flush();
    if (next_receive_ < received_ || (had_unsent && !blocked_)) return false;
    if (!is_full() && std::exchange(refused_send_, false)) return false;
    if (std::exchange(watches_for_room_, blocked_) != blocked_) {
      watch(EPOLL_CTL_MOD, blocked_ ? EPOLLIN | EPOLLOUT : EPOLLIN);
    }
    pollfd state{.fd = socket_.descriptor(), .events = POLLIN};
    if (::poll(&state, 1, 0) < 0 && errno != EINTR) throw_failed_call("poll");
    // An unread report would keep the descriptor readable for ever.
    if ((state.revents & POLLERR) != 0) count_reported_losses();
    return (state.revents & POLLIN) == 0;
  }

  [[nodiscard]] int descriptor() const override { return wakeups_.get(); }

 private:
  struct SendSlot {
    SocketAddress destination{};
    std::vector<std::uint8_t> head;
    std::array<iovec, 1 + kMaxBorrowedPieces> pieces{};
  };
  struct ReceiveSlot {
    SocketAddress source{};
    iovec buffer{};
  };

  [[nodiscard]] std::uint32_t max_bytes() const { return socket_.address().max_datagram_bytes; }
  [[nodiscard]] bool is_full() const { return queued_ - done_ == kSendSlots; }

  void watch(int operation, std::uint32_t events) {
    epoll_event event{.events = events};
    if (epoll_ctl(wakeups_.get(), operation, socket_.descriptor(), &event) != 0) {
      throw_failed_call("epoll_ctl");
    }
  }

  bool count_reported_losses() {
    const std::uint64_t losses = socket_.take_loss_reports();
    counters_.tx_errors += losses;
    return losses > 0;
  }

  void send_batch() {
    const std::size_t first = done_ % kSendSlots;
    const auto count = static_cast<int>(std::min<std::size_t>(queued_ - done_, kSendSlots - first));
    const int sent = sendmmsg(socket_.descriptor(), &sends_[first], count, 0);
    const int error = errno;
    if (sent > 0) {
      done_ += sent;
      // A short count hides its error.
      if (sent < count) count_reported_losses();
    } else if (error == EAGAIN) {
      blocked_ = true;
    } else if (error != EINTR && !count_reported_losses()) {
      // A report about an earlier datagram also fails a send, which is then tried again. There
      // was none, so the error is this datagram's own.
      ++counters_.tx_errors;
      ++done_;
      if (is_permanent(error)) throw_failed_send(sends_[first].msg_hdr, error);
    }
  }

  bool receive_batch() {
    const auto receive = [&] {
      return recvmmsg(socket_.descriptor(), receives_.data(), kReceiveBatch, 0, nullptr);
    };
    int count = receive();
    if (count < 0 && errno != EAGAIN) {
      count_reported_losses();
      count = receive();
    }
    next_receive_ = 0;
    received_ = std::max(count, 0);
    return received_ > 0;
  }

  UdpSocket socket_;
  /// An epoll set, since room to send must also show as readable.
  Descriptor wakeups_;
  PeerBook<PortAddress, IpEndpoint> peers_;

  std::array<SendSlot, kSendSlots> send_slots_;
  std::array<mmsghdr, kSendSlots> sends_{};
  SendTicket queued_ = 0;
  SendTicket done_ = 0;
  bool blocked_ = false;
  bool refused_send_ = false;
  bool watches_for_room_ = false;

  std::vector<std::uint8_t> receive_memory_;
  std::array<ReceiveSlot, kReceiveBatch> receive_slots_;
  std::array<mmsghdr, kReceiveBatch> receives_{};
  std::size_t received_ = 0;
  std::size_t next_receive_ = 0;

  PortCounters counters_;
};

}  // namespace
}  // namespace udp

std::unique_ptr<DevicePort> open_udp_port(const UdpOptions& options) {
  return std::make_unique<udp::UdpPort>(options);
}

}  // namespace hfisim
