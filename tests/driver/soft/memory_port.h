// Datagram ports in memory, with bounded queues and seeded loss, duplication and reordering.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "hfisim/base/random.h"
#include "hfisim/driver/api/datagram_driver.h"

namespace hfisim::test {

using ByteVector = std::vector<std::uint8_t>;

class MemoryPort;

struct MemoryNetwork {
  std::size_t datagram_bytes = 1024;
  std::size_t capacity = 24;
  std::size_t send_slots = 16;
  double loss = 0;
  double duplication = 0;
  double reordering = 0;
  RandomStream random{1, "network"};
  /// Sees each datagram as it leaves, and returns false to lose it.
  std::function<bool(std::uint8_t from, ByteVector& datagram)> filter;
  std::vector<MemoryPort*> ports;
};

/// It reads borrowed bytes as late as it may, so a packet that is recycled early arrives wrong.
class MemoryPort final : public DatagramDriver {
 public:
  explicit MemoryPort(MemoryNetwork& network)
      : network_(network), number_(static_cast<std::uint8_t>(network.ports.size())) {
    network.ports.push_back(this);
  }

  [[nodiscard]] DatagramAddress address() const override { return {number_}; }
  void add_peer(DatagramPeer peer, ConstBytes address) override { peers_[peer] = address[0]; }
  [[nodiscard]] std::size_t max_datagram_bytes(DatagramPeer /*peer*/) const override {
    return network_.datagram_bytes;
  }
  [[nodiscard]] std::size_t receive_capacity() const override { return network_.capacity; }

  std::optional<SendTicket> send(DatagramPeer peer, ConstBytes head,
                                 std::span<const ConstBytes> borrowed) override {
    EXPECT_LE(borrowed.size(), kMaxBorrowedPieces);
    if (posted_.size() == network_.send_slots) return std::nullopt;
    posted_.push_back(
        {peers_.at(peer), {head.begin(), head.end()}, {borrowed.begin(), borrowed.end()}});
    return done_ + posted_.size() - 1;
  }
  void flush() override { flushed_ = posted_.size(); }
  SendTicket sends_done() override { return done_; }

  std::optional<Datagram> poll() override {
    if (queue_.empty()) return std::nullopt;
    current_ = std::move(queue_.front());
    queue_.pop_front();
    Datagram datagram{.bytes = current_.bytes};
    for (const auto& [peer, number] : peers_) {
      if (number == current_.from) datagram.source = peer;
    }
    return datagram;
  }
  [[nodiscard]] NamedValues counters() const override { return {{"PortOverflows", overflows_}}; }

  /// The device's part: sends what was flushed.
  void carry() {
    for (; flushed_ != 0; --flushed_, ++done_, posted_.pop_front()) {
      auto& [to, bytes, borrowed] = posted_.front();
      for (const ConstBytes piece : borrowed) bytes.insert(bytes.end(), piece.begin(), piece.end());
      EXPECT_LE(bytes.size(), network_.datagram_bytes);
      if (network_.filter && !network_.filter(number_, bytes)) continue;
      if (network_.random.chance(network_.loss)) continue;
      network_.ports[to]->arrive(number_, bytes);
      if (network_.random.chance(network_.duplication)) network_.ports[to]->arrive(number_, bytes);
    }
  }

  void arrive(std::uint8_t from, const ByteVector& bytes) {
    if (queue_.size() == network_.capacity) {
      ++overflows_;
      return;
    }
    const bool overtakes = network_.random.chance(network_.reordering);
    const auto passed = overtakes ? network_.random.below(queue_.size() + 1) : 0;
    queue_.insert(queue_.end() - static_cast<std::ptrdiff_t>(passed), {from, bytes});
  }

  [[nodiscard]] bool has_datagram() const { return !queue_.empty(); }

 private:
  struct Posted {
    std::uint8_t to;
    ByteVector bytes;
    std::vector<ConstBytes> borrowed;
  };
  struct Queued {
    std::uint8_t from = 0;
    ByteVector bytes;
  };

  MemoryNetwork& network_;
  std::uint8_t number_;
  std::map<DatagramPeer, std::uint8_t> peers_;
  std::deque<Posted> posted_;
  std::size_t flushed_ = 0;
  SendTicket done_ = 0;
  std::deque<Queued> queue_;
  Queued current_;
  std::uint64_t overflows_ = 0;
};

}  // namespace hfisim::test
