// The loops behind the published figures, run on two simulated nodes (docs/accuracy.md).
//
//   published_loops bandwidth BYTES ROUNDS [KEY=VALUE...]   osu_mbw_mr on the HFI, in MB/s
//   published_loops latency BYTES ROUNDS [KEY=VALUE...]     half a usNIC round trip, in ns
//
// The keys are those of a scenario's [timing]. There is no MPI library here, so its time is part of
// the fitted CPU costs.
#include <chrono>
#include <cstdio>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/driver/kernel/zero_pages.h"
#include "hfisim/driver/sim/sim_cluster.h"
#include "hfisim/host/psm/endpoint.h"
#include "hfisim/scenarios/engine/input/table_reader.h"

namespace hfisim {
namespace {

constexpr std::uint32_t kWindow = 64;
constexpr std::uint64_t kDataTag = 100;
constexpr std::uint64_t kReplyTag = 101;
constexpr std::size_t kReplyBytes = 4;

struct Loop {
  std::size_t bytes = 0;
  std::uint32_t rounds = 0;
  Table timing;
};

double nanoseconds(Duration time) { return std::chrono::duration<double, std::nano>(time).count(); }

/// The few MPI calls that the benchmark makes. As in MPI, only waiting makes progress.
class Rank {
 public:
  Rank(SimHost& host, PeerId self, std::size_t bytes)
      : host_(host),
        peer_(1 - self),
        memory_(round_up(bytes, kPageBytes) + kPageBytes),
        data_(memory_.bytes().subspan(kPageBytes, bytes)),
        reply_(memory_.bytes().first(kReplyBytes)),
        endpoint_(psm::make_endpoint({}, {.hfi = &host.port(),
                                          .self = self,
                                          .events = &events_,
                                          .seed = self + 1,
                                          .watches_idle_peers = false})) {}

  [[nodiscard]] EndpointAddress address() const { return endpoint_->address_for(peer_); }

  void connect(const EndpointAddress& address) {
    endpoint_->connect(0, peer_, address, host_.now());
    wait_for(1);
  }

  void send_window() {
    for (std::uint32_t sent = 0; sent < kWindow; ++sent) post_send(data_, kDataTag, false);
    wait_for(kWindow);
  }

  void receive_window() {
    for (std::uint32_t posted = 0; posted < kWindow; ++posted) post_receive(data_, kDataTag);
    wait_for(kWindow);
  }

  void send_reply() {
    post_send(reply_, kReplyTag, true);
    wait_for(1);
  }

  void receive_reply() {
    post_receive(reply_, kReplyTag);
    wait_for(1);
  }

 private:
  void post_send(ConstBytes buffer, std::uint64_t tag, bool blocking) {
    endpoint_->tagged()->send_tagged({.peer = peer_, .buffers = {&buffer, 1}, .blocking = blocking},
                                     tag, SendMode::kStandard, host_.now());
  }

  void post_receive(Bytes buffer, std::uint64_t tag) {
    endpoint_->tagged()->receive_tagged({.peer = peer_, .buffers = {&buffer, 1}}, {.tag = tag},
                                        host_.now());
  }

  /// Returns how many of `open` operations are still so.
  std::uint32_t collect(std::uint32_t open) {
    while (const auto completion = endpoint_->next_completion()) {
      ensure(completion->status == Status::kOk && open > 0, "each operation succeeds, once");
      --open;
    }
    return open;
  }

  void wait_for(std::uint32_t operations) {
    for (std::uint32_t open = collect(operations); open > 0;) {
      endpoint_->progress(host_.now());
      open = collect(open);
      if (open > 0) host_.sleep_until(endpoint_->deadline());
    }
  }

  SimHost& host_;
  PeerId peer_;
  ZeroPages memory_;
  Bytes data_;  ///< every message of a window uses this one buffer, as in the benchmark
  Bytes reply_;
  NoEvents events_;
  std::unique_ptr<Endpoint> endpoint_;
};

SimConfig configured(SimConfig config, void (*declare_keys)(Settings&, SimConfig&),
                     const Table& timing) {
  Settings keys;
  declare_keys(keys, config);
  read_table(timing, keys, "timing");
  return config;
}

double megabytes_per_second(const Loop& loop) {
  PacketPool packets;
  SimCluster cluster(2, HfiConfig{}, configured({}, declare_timing, loop.timing),
                     {.packets = &packets});
  Rank sender(cluster.host(0), 0, loop.bytes);
  Rank receiver(cluster.host(1), 1, loop.bytes);
  Duration elapsed{0};

  // A first reply stands in for the warm-up: it leaves both ranks as any later one does.
  cluster.load(0, [&](SimHost& host) {
    sender.connect(receiver.address());
    sender.receive_reply();
    const Instant start = host.now();
    for (std::uint32_t round = 0; round < loop.rounds; ++round) {
      sender.send_window();
      sender.receive_reply();
    }
    elapsed = host.now() - start;
  });
  cluster.load(1, [&](SimHost& /*host*/) {
    receiver.connect(sender.address());
    receiver.send_reply();
    for (std::uint32_t round = 0; round < loop.rounds; ++round) {
      receiver.receive_window();
      receiver.send_reply();
    }
  });
  cluster.run();
  ensure(elapsed > Duration{0}, "the loop ends");
  return 1e3 * static_cast<double>(loop.bytes * kWindow * loop.rounds) / nanoseconds(elapsed);
}

// With no protocol above the driver, these two report the work that a stack would.
void send_datagram(SimHost& host, ConstBytes payload) {
  DatagramDriver& port = host.datagrams();
  port.spend(Work::kPost, 0);
  port.spend(Work::kSend, 0);
  ensure(port.send(0, payload, {}).has_value(), "the work queue has room");
  port.flush();
}

void receive_datagram(SimHost& host) {
  DatagramDriver& port = host.datagrams();
  for (port.spend(Work::kPoll, 0); !port.poll(); port.spend(Work::kPoll, 0)) {
    host.sleep_until(std::nullopt);
  }
  port.spend(Work::kReceive, 0);
}

double half_round_trip_ns(const Loop& loop) {
  PacketPool packets;
  SimCluster cluster(2, UsnicConfig{},
                     configured(default_usnic_sim_config(), declare_usnic_timing, loop.timing),
                     {.packets = &packets});
  const std::vector<std::uint8_t> payload(loop.bytes);
  Duration elapsed{0};
  for (const std::uint32_t node : {0U, 1U}) {
    cluster.host(node).datagrams().add_peer(0, cluster.host(1 - node).datagrams().address());
  }

  cluster.load(0, [&](SimHost& host) {
    const Instant start = host.now();
    for (std::uint32_t round = 0; round < loop.rounds; ++round) {
      send_datagram(host, payload);
      receive_datagram(host);
    }
    elapsed = host.now() - start;
  });
  cluster.load(1, [&](SimHost& host) {
    for (std::uint32_t round = 0; round < loop.rounds; ++round) {
      receive_datagram(host);
      send_datagram(host, payload);
    }
  });
  cluster.run();
  ensure(elapsed > Duration{0}, "the loop ends");
  return nanoseconds(elapsed) / (2.0 * loop.rounds);
}

double measure(const std::vector<std::string>& words) {
  if (words.size() < 3 || (words[0] != "bandwidth" && words[0] != "latency")) {
    throw InputError("usage: published_loops bandwidth|latency BYTES ROUNDS [KEY=VALUE...]");
  }
  Loop loop{.bytes = std::stoul(words[1]),
            .rounds = static_cast<std::uint32_t>(std::stoul(words[2]))};
  for (const std::string& word : std::span(words).subspan(3)) {
    const std::size_t equals = word.find('=');
    loop.timing.push_back({word.substr(0, equals), {word.substr(equals + 1)}});
  }
  return words[0] == "bandwidth" ? megabytes_per_second(loop) : half_round_trip_ns(loop);
}

}  // namespace
}  // namespace hfisim

int main(int count, char** arguments) {
  try {
    fmt::print("{}\n", hfisim::measure({arguments + 1, arguments + count}));
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
