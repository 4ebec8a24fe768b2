#include "hfisim/driver/verbs/verbs_port.h"

#include <algorithm>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/epoll.h>

#include "hfisim/driver/api/descriptor.h"
#include "hfisim/driver/api/peer_book.h"
#include "hfisim/driver/api/port_counters.h"
#include "hfisim/driver/verbs/queue_pair.h"

namespace hfisim {
namespace verbs {
namespace {

/// Looking for device events costs a system call, so a port that never idles does it this rarely.
constexpr std::uint32_t kPollsPerEventCheck = 1024;

/// One descriptor that is readable whenever one of several is.
class EpollSet {
 public:
  /// Also makes reads of it non-blocking.
  void add(int member) const {
    check(fcntl(member, F_SETFL, O_NONBLOCK), "fcntl");
    epoll_event event{.events = EPOLLIN};
    check(epoll_ctl(descriptor(), EPOLL_CTL_ADD, member, &event), "epoll_ctl");
  }
  [[nodiscard]] int descriptor() const { return set_.get(); }

 private:
  Descriptor set_{epoll_create1(EPOLL_CLOEXEC), "epoll_create1"};
};

class VerbsPort final : public DevicePort {
 public:
  explicit VerbsPort(const VerbsOptions& options)
      : port_(LocalPort::choose(options)), pair_(port_) {
    wakeups_.add(pair_.event_descriptor());
    wakeups_.add(port_.context()->async_fd);
  }

  [[nodiscard]] std::string description() const { return port_.description(); }
  [[nodiscard]] DatagramAddress address() const override { return pair_.address().encode(); }

  void add_peer(DatagramPeer peer, ConstBytes bytes) override {
    UdAddress address = UdAddress::decode(bytes, port_.address().network);
    address.mtu_bytes = std::min(address.mtu_bytes, port_.address().mtu_bytes);
    handle_device_events();
    Handle<ibv_ah> route = port_.route_to(address);
    if (!route) {
      const std::string cause = failed_call("ibv_create_ah", errno);
      throw DriverError(
          fmt::format("no route to {} from {}: {}", address.gid.text(), description(), cause));
    }
    peers_.add(peer, {address, std::move(route)},
               {.queue_pair = address.queue_pair, .gid = address.gid});
    if (address.network == Network::kInfiniBand) {
      peers_.add_source(peer, {.queue_pair = address.queue_pair, .lid = address.lid});
    }
  }

  [[nodiscard]] std::size_t max_datagram_bytes(DatagramPeer peer) const override {
    return peers_.destination(peer).address.mtu_bytes;
  }

  [[nodiscard]] std::size_t receive_capacity() const override {
    return QueuePair::kReceiveCapacity;
  }

  std::optional<SendTicket> send(DatagramPeer peer, ConstBytes head,
                                 std::span<const ConstBytes> borrowed) override {
    if (pair_.is_full()) {
      pair_.post_sends();
      pair_.reap();
    }
    if (pair_.is_full()) {
      ++counters_.tx_busy;
      refused_send_ = true;
      return std::nullopt;
    }
    counters_.tx_bytes += pair_.queue_send(peers_.destination(peer), head, borrowed);
    return counters_.tx_datagrams++;
  }

  void flush() override { pair_.post_sends(); }

  /// Borrowed bytes are copied to a registered buffer at once.
  SendTicket sends_done() override { return counters_.tx_datagrams; }

  std::optional<Datagram> poll() override {
    if (++polls_ % kPollsPerEventCheck == 0) handle_device_events();
    const std::optional<Arrival> arrival = pair_.next_arrival();
    if (!arrival) return std::nullopt;
    ++counters_.rx_datagrams;
    counters_.rx_bytes += arrival->bytes.size();
    const std::optional<DatagramPeer> sender = peers_.sender(arrival->source);
    if (!sender) ++counters_.rx_strangers;
    return Datagram{sender, arrival->bytes};
  }

  [[nodiscard]] NamedValues counters() const override {
    PortCounters common = counters_;
    common.tx_errors = pair_.failures().sends;
    common.rx_errors = pair_.failures().receives;
    NamedValues values = common.values();
    add_missing(values, {{"PortEvents", events_},
                         {"PortLinkDowns", link_downs_},
                         {"PortRestarts", pair_.failures().restarts}});
    return values;
  }

  bool prepare_to_sleep() override {
    pair_.post_sends();
    // An unread device event ends the sleep at once, and is then found here.
    if (!pair_.take_event()) handle_device_events();
    pair_.arm();
    // What completed before arm() raises no event.
    pair_.reap();
    if (pair_.has_arrival()) return false;
    return pair_.is_full() || !std::exchange(refused_send_, false);
  }

  [[nodiscard]] int descriptor() const override { return wakeups_.descriptor(); }

 private:
  void handle_device_events() {
    bool routes_are_stale = false;
    ibv_async_event event{};
    while (ibv_get_async_event(port_.context(), &event) == 0) {
      ibv_ack_async_event(&event);
      routes_are_stale |= handle(event);
    }
    if (errno != EAGAIN) throw_failed_call("ibv_get_async_event");
    if (routes_are_stale && port_.find_gid_again()) renew_routes();
  }

  /// Whether the event may have changed the routes.
  bool handle(const ibv_async_event& event) {
    switch (event.event_type) {
      case IBV_EVENT_DEVICE_FATAL:
      case IBV_EVENT_CQ_ERR:
        throw DriverError(
            fmt::format("{} has failed: {}", port_.name(), ibv_event_type_str(event.event_type)));
      case IBV_EVENT_QP_FATAL:
      case IBV_EVENT_QP_REQ_ERR:
      case IBV_EVENT_QP_ACCESS_ERR:
        ++events_;
        pair_.recover();
        return false;
      case IBV_EVENT_PORT_ERR:
      case IBV_EVENT_PORT_ACTIVE:
      case IBV_EVENT_GID_CHANGE:
      case IBV_EVENT_LID_CHANGE:
      case IBV_EVENT_PKEY_CHANGE:
      case IBV_EVENT_SM_CHANGE:
      case IBV_EVENT_CLIENT_REREGISTER:
        if (event.element.port_num != port_.number()) return false;
        ++events_;
        if (event.event_type != IBV_EVENT_PORT_ERR) return true;
        ++link_downs_;
        return false;
      default:
        ++events_;
        return false;
    }
  }

  /// A peer that has no route just now keeps its old one.
  void renew_routes() {
    for (auto& [peer, destination] : peers_.destinations()) {
      if (Handle<ibv_ah> route = port_.route_to(destination.address)) {
        destination.route = std::move(route);
      }
    }
  }

  LocalPort port_;
  QueuePair pair_;
  EpollSet wakeups_;
  PeerBook<Destination, Source> peers_;
  bool refused_send_ = false;
  std::uint32_t polls_ = 0;

  PortCounters counters_;  ///< all but the errors, which the queue pair counts
  std::uint64_t events_ = 0;
  std::uint64_t link_downs_ = 0;
};

}  // namespace
}  // namespace verbs

std::unique_ptr<DevicePort> open_verbs_port(const VerbsOptions& options) {
  return std::make_unique<verbs::VerbsPort>(options);
}

std::string describe_verbs_port(const VerbsOptions& options) {
  return verbs::VerbsPort(options).description();
}

}  // namespace hfisim
