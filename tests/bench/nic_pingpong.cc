// A ping-pong between two processes. It prints microseconds per round trip.
//   nic_pingpong verbs BYTES ROUNDS   bare datagrams, sleeping on events as ibv_ud_pingpong -e does
//   nic_pingpong udp BYTES ROUNDS     PSM messages over the software HFI, spinning as fi_pingpong
//   does
#include <array>
#include <chrono>
#include <csignal>
#include <iostream>
#include <string>

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hfisim/base/errors.h"
#include "hfisim/driver/soft/soft_hfi.h"
#include "hfisim/driver/udp/udp_port.h"
#include "hfisim/driver/verbs/verbs_port.h"
#include "hfisim/host/psm/endpoint.h"

namespace {

using namespace hfisim;
using Buffer = std::vector<std::uint8_t>;

Instant now() {
  static const auto start = std::chrono::steady_clock::now();
  return Instant{std::chrono::steady_clock::now() - start};
}

/// One of the two processes. Number 0 starts each round trip.
struct Side {
  std::uint32_t number;
  int socket;

  [[nodiscard]] std::uint32_t peer() const { return 1 - number; }

  void tell(const Buffer& bytes) const {
    ensure(write(socket, bytes.data(), bytes.size()) > 0, "the other process listens");
  }

  [[nodiscard]] Buffer exchange(const Buffer& mine) const {
    tell(mine);
    Buffer theirs(mine.size());
    ensure(read(socket, theirs.data(), theirs.size()) > 0, "the other process answers");
    return theirs;
  }

  [[nodiscard]] bool has_heard() const {
    pollfd wanted{socket, POLLIN};
    return poll(&wanted, 1, 0) == 1;
  }
};

class Datagrams {
 public:
  Datagrams(Side side, std::size_t length_bytes) : bytes_(length_bytes) {
    port_->add_peer(0, side.exchange(port_->address()));
  }

  void send() {
    ensure(port_->send(0, bytes_, {}).has_value(), "the port has room");
    port_->flush();
  }

  void receive() {
    std::optional<Datagram> datagram;
    while (!(datagram = port_->poll())) {
      pollfd wanted{port_->descriptor(), POLLIN};
      if (port_->prepare_to_sleep()) poll(&wanted, 1, -1);
    }
    ensure(datagram->bytes.size() == bytes_.size(), "the datagram is whole");
  }

  void finish() {}

 private:
  std::unique_ptr<DevicePort> port_ = open_verbs_port({});
  Buffer bytes_;
};

class Messages {
 public:
  Messages(Side side, std::size_t length_bytes)
      : side_(side),
        hfi_(side.number, 1, HfiConfig{}, *port_, {.packets = &packets_}),
        endpoint_(psm::make_endpoint(
            {}, {.hfi = &hfi_.port(0), .events = &events_, .seed = side.number})),
        sent_(length_bytes),
        received_(length_bytes) {
    for (std::size_t i = 0; i < length_bytes; ++i) sent_[i] = static_cast<std::uint8_t>(i % 251);
    hfi_.add_peer(side.peer(), side.exchange(port_->address()));
    endpoint_->connect(kOther, side.peer(), side.exchange(endpoint_->address_for(side.peer())),
                       now());
    for (++others_pending_; others_pending_ > 0;) step();
  }

  void send() {
    const std::array<ConstBytes, 1> from{sent_};
    endpoint_->send({kOther, side_.peer(), from}, now());
    ++others_pending_;
  }

  void receive() {
    const std::array<Bytes, 1> into{received_};
    endpoint_->receive({kReceive, side_.peer(), into}, now());
    for (is_receiving_ = true; is_receiving_;) step();
  }

  void finish() {
    while (others_pending_ > 0) step();
    side_.tell({1});
    while (!side_.has_heard()) step();
    ensure(received_ == sent_, "the message is intact");
  }

 private:
  static constexpr OperationId kReceive = 0;
  static constexpr OperationId kOther = 1;

  void step() {
    const Instant time = now();
    hfi_.pump(time);
    endpoint_->progress(time);
    while (const auto completion = endpoint_->next_completion()) {
      ensure(completion->status == Status::kOk, "the operation succeeds");
      if (completion->id == kReceive) {
        is_receiving_ = false;
      } else {
        --others_pending_;
      }
    }
  }

  Side side_;
  PacketPool packets_;
  NoEvents events_;
  std::unique_ptr<DevicePort> port_ = open_udp_port({});
  SoftHfi hfi_;
  std::unique_ptr<Endpoint> endpoint_;
  Buffer sent_;
  Buffer received_;
  bool is_receiving_ = false;
  int others_pending_ = 0;
};

/// Like its peers, it times every round trip, the first too.
template <typename Path>
double round_trip_us(Side side, std::size_t length_bytes, int rounds) {
  Path path(side, length_bytes);
  const Instant start = now();
  for (int round = 0; round < rounds; ++round) {
    if (side.number == 0) path.send();
    path.receive();
    if (side.number == 1) path.send();
  }
  const std::chrono::duration<double, std::micro> elapsed = now() - start;
  path.finish();
  return elapsed.count() / rounds;
}

}  // namespace

int main(int count, char** values) try {
  const std::vector<std::string> arguments(values + 1, values + count);
  if (arguments.size() != 3 || (arguments[0] != "verbs" && arguments[0] != "udp")) {
    throw std::runtime_error("usage: nic_pingpong verbs|udp BYTES ROUNDS");
  }
  std::array<int, 2> sockets{};
  ensure(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets.data()) == 0, "there is a socket pair");
  const pid_t child = fork();
  ensure(child >= 0, "there is a second process");
  if (child == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
  const std::uint32_t number = child == 0 ? 1 : 0;
  close(sockets[1 - number]);

  const auto measure = arguments[0] == "verbs" ? round_trip_us<Datagrams> : round_trip_us<Messages>;
  const double result =
      measure({number, sockets[number]}, std::stoul(arguments[1]), std::stoi(arguments[2]));
  if (child == 0) return 0;
  int status = 0;
  ensure(waitpid(child, &status, 0) == child && status == 0, "the other process succeeds");
  std::cout << result << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
