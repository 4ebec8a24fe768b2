// How a DatagramDriver joins the conformance suite. Implement DriverRig, link
// datagram_conformance, and write
//   INSTANTIATE_TEST_SUITE_P(Mine, DatagramConformance, testing::Values(make_rig<MyRig>));
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include "hfisim/driver/api/datagram_driver.h"

namespace hfisim::test {

/// A network that loses, repeats and reorders nothing of its own accord.
class DriverRig {
 public:
  virtual ~DriverRig() = default;
  /// A new port, which the rig owns. A test opens at most three, before any time passes.
  virtual DatagramDriver& open() = 0;
  /// Lets datagrams in flight move on for about 100 us. It never polls a port.
  virtual void pass_time() = 0;
};

using Payload = std::vector<std::uint8_t>;

struct Received {
  std::optional<DatagramPeer> source;
  Payload bytes;
  friend bool operator==(const Received&, const Received&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Received& received) {
    return out << testing::PrintToString(received.bytes) << " from "
               << testing::PrintToString(received.source);
  }
};

/// Differs from one `seed` to the next, and from one offset to the next.
Payload payload_of(std::size_t length, std::size_t seed);
/// Throws if there is none of that name.
std::uint64_t counter(const DatagramDriver& port, std::string_view name);

/// The steps that tests are made of. Each throws if it waits in vain.
class PortTest : public testing::Test {
 protected:
  static constexpr DatagramPeer kA = 0;
  static constexpr DatagramPeer kB = 5;

  virtual DriverRig& rig() = 0;

  /// `a` knows `b` as kB, and `b` knows `a` as kA.
  static void introduce(DatagramDriver& a, DatagramDriver& b);
  /// Waits while the port is busy. It does not flush the datagram.
  SendTicket queue(DatagramDriver& port, DatagramPeer peer, ConstBytes head,
                   std::span<const ConstBytes> borrowed = {});
  /// Waits until the port is done with it.
  void send(DatagramDriver& port, DatagramPeer peer, ConstBytes head);
  void finish(DatagramDriver& port, SendTicket ticket);
  Received receive(DatagramDriver& port);
  /// Passes enough time for all that was sent to arrive.
  void settle();

  template <typename Condition>
  void wait_until(const char* what, Condition holds) {
    for (int step = 0; !holds(); ++step) {
      if (step == kPatienceSteps) throw std::runtime_error(std::string("never saw ") + what);
      rig().pass_time();
    }
  }

 private:
  static constexpr int kPatienceSteps = 20'000;
};

using RigMaker = std::unique_ptr<DriverRig> (*)();

template <typename Rig>
std::unique_ptr<DriverRig> make_rig() {
  return std::make_unique<Rig>();
}

class DatagramConformance : public PortTest, public testing::WithParamInterface<RigMaker> {
 protected:
  DriverRig& rig() override { return *rig_; }

 private:
  std::unique_ptr<DriverRig> rig_ = GetParam()();
};

}  // namespace hfisim::test
