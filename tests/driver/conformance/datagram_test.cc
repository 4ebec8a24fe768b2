// What every DatagramDriver promises.
#include <algorithm>
#include <array>

#include "tests/driver/conformance/rig.h"
#include "tests/support/observed.h"

namespace hfisim::test {

Payload payload_of(std::size_t length, std::size_t seed) {
  Payload bytes(length);
  std::uint64_t state = seed;
  for (std::uint8_t& byte : bytes) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    byte = static_cast<std::uint8_t>(state >> 56);
  }
  return bytes;
}

std::uint64_t counter(const DatagramDriver& port, std::string_view name) {
  return value_of(port.counters(), name);
}

void PortTest::introduce(DatagramDriver& a, DatagramDriver& b) {
  a.add_peer(kB, b.address());
  b.add_peer(kA, a.address());
}

SendTicket PortTest::queue(DatagramDriver& port, DatagramPeer peer, ConstBytes head,
                           std::span<const ConstBytes> borrowed) {
  std::optional<SendTicket> ticket;
  wait_until("room to send", [&] {
    ticket = port.send(peer, head, borrowed);
    if (!ticket) port.flush();
    return ticket.has_value();
  });
  return *ticket;
}

void PortTest::finish(DatagramDriver& port, SendTicket ticket) {
  port.flush();
  wait_until("the send done", [&] { return port.sends_done() > ticket; });
}

void PortTest::send(DatagramDriver& port, DatagramPeer peer, ConstBytes head) {
  finish(port, queue(port, peer, head));
}

Received PortTest::receive(DatagramDriver& port) {
  std::optional<Datagram> datagram;
  wait_until("a datagram", [&] { return (datagram = port.poll()).has_value(); });
  return {datagram->source, {datagram->bytes.begin(), datagram->bytes.end()}};
}

void PortTest::settle() {
  for (int step = 0; step < 50; ++step) rig().pass_time();
}

namespace {

TEST_P(DatagramConformance, CarriesEveryLengthFromEmptyToTheLongest) {
  DatagramDriver& a = rig().open();
  DatagramDriver& b = rig().open();
  introduce(a, b);
  const std::size_t longest = a.max_datagram_bytes(kB);
  ASSERT_EQ(b.max_datagram_bytes(kA), longest);
  for (const std::size_t length :
       std::vector<std::size_t>{0, 1, 2, 3, 4, 16, 17, 63, 64, 65, 255, longest - 1, longest}) {
    send(a, kB, payload_of(length, 1));
    EXPECT_EQ(receive(b), (Received{kA, payload_of(length, 1)})) << length;
    send(b, kA, payload_of(length, 2));
    EXPECT_EQ(receive(a), (Received{kB, payload_of(length, 2)})) << length;
  }
  settle();
  EXPECT_FALSE(a.poll());
  EXPECT_FALSE(b.poll());
}

TEST_P(DatagramConformance, JoinsTheHeadAndEveryBorrowedPiece) {
  DatagramDriver& a = rig().open();
  DatagramDriver& b = rig().open();
  introduce(a, b);
  const Payload whole = payload_of(200, 1);
  constexpr std::array<std::size_t, kMaxBorrowedPieces> kLengths{1, 0, 7, 64, 3, 0, 50, 75};
  std::vector<ConstBytes> pieces;
  ConstBytes rest = whole;
  for (const std::size_t length : kLengths) {
    pieces.push_back(rest.first(length));
    rest = rest.subspan(length);
  }
  for (Payload head : {Payload{}, payload_of(11, 2)}) {
    finish(a, queue(a, kB, head, pieces));
    head.insert(head.end(), whole.begin(), whole.end());
    EXPECT_EQ(receive(b).bytes, head);
  }
}

TEST_P(DatagramConformance, CopiesTheHeadAtOnceAndNeedsNoBorrowedByteOnceDone) {
  DatagramDriver& a = rig().open();
  DatagramDriver& b = rig().open();
  introduce(a, b);
  Payload bytes = payload_of(200, 1);
  const Bytes head = Bytes(bytes).first(50);
  std::array<ConstBytes, 1> pieces{ConstBytes(bytes).subspan(50)};

  const SendTicket ticket = queue(a, kB, head, pieces);
  std::ranges::fill(head, 0);
  pieces[0] = {};
  finish(a, ticket);
  std::ranges::fill(bytes, 0);

  EXPECT_EQ(receive(b).bytes, payload_of(200, 1));
}

TEST_P(DatagramConformance, CountsTicketsFromZeroThroughBatchesOfEverySize) {
  DatagramDriver& a = rig().open();
  DatagramDriver& b = rig().open();
  introduce(a, b);
  EXPECT_EQ(a.sends_done(), 0U);
  SendTicket next = 0;
  for (std::size_t round = 0; next < 600; ++round) {
    const SendTicket first = next;
    while (next <= first + round % b.receive_capacity()) {
      ASSERT_EQ(queue(a, kB, payload_of(32, next)), next);
      ASSERT_LE(a.sends_done(), ++next);
    }
    finish(a, next - 1);
    for (SendTicket i = first; i < next; ++i) ASSERT_EQ(receive(b).bytes, payload_of(32, i)) << i;
  }
}

TEST_P(DatagramConformance, HoldsItsCapacityOfUnpolledDatagramsAtAllTimes) {
  DatagramDriver& a = rig().open();
  DatagramDriver& b = rig().open();
  introduce(a, b);
  const std::size_t capacity = b.receive_capacity();
  ASSERT_GE(capacity, 8U);
  for (const std::size_t length : {a.max_datagram_bytes(kB), std::size_t{8}}) {
    // The port is topped up after each poll, so buffers that are freed late would show.
    Payload bytes = payload_of(length, 1);
    const std::size_t total = 2 * capacity + 7;
    for (std::size_t sent = 0, taken = 0; taken < total; ++taken) {
      for (; sent < std::min(total, taken + capacity); ++sent) {
        store<std::uint64_t>(bytes.data(), sent);
        send(a, kB, bytes);
      }
      taken == 0 ? settle() : rig().pass_time();
      store<std::uint64_t>(bytes.data(), taken);
      ASSERT_EQ(receive(b).bytes, bytes) << "datagram " << taken << " of " << length << " bytes";
    }
  }
}

TEST_P(DatagramConformance, DamagesNothingInAFloodAndWorksAfterIt) {
  DatagramDriver& a = rig().open();
  DatagramDriver& b = rig().open();
  introduce(a, b);
  const Payload bytes = payload_of(a.max_datagram_bytes(kB), 1);
  const std::size_t flood = 3 * b.receive_capacity();
  for (std::size_t i = 1; i < flood; ++i) queue(a, kB, bytes);
  send(a, kB, bytes);
  settle();

  std::size_t arrived = 0;
  for (; const auto datagram = b.poll(); rig().pass_time()) {
    ASSERT_EQ(Payload(datagram->bytes.begin(), datagram->bytes.end()), bytes);
    ++arrived;
  }
  EXPECT_GE(arrived, b.receive_capacity());
  EXPECT_LE(arrived, flood);
  send(a, kB, payload_of(9, 2));
  EXPECT_EQ(receive(b).bytes, payload_of(9, 2));
}

TEST_P(DatagramConformance, KeepsAPolledDatagramWhileOthersArrive) {
  DatagramDriver& a = rig().open();
  DatagramDriver& b = rig().open();
  introduce(a, b);
  send(a, kB, payload_of(100, 1));
  std::optional<Datagram> kept;
  wait_until("a datagram", [&] { return (kept = b.poll()).has_value(); });

  for (std::size_t i = 0; i < 2 * b.receive_capacity(); ++i) send(a, kB, payload_of(100, 2));
  settle();

  EXPECT_EQ(Payload(kept->bytes.begin(), kept->bytes.end()), payload_of(100, 1));
}

TEST_P(DatagramConformance, TellsPeersApartAndNamesNoStranger) {
  DatagramDriver& a = rig().open();
  DatagramDriver& b = rig().open();
  DatagramDriver& c = rig().open();
  introduce(a, b);
  c.add_peer(kB, b.address());
  send(c, kB, payload_of(10, 1));
  EXPECT_EQ(receive(b), (Received{std::nullopt, payload_of(10, 1)}));

  b.add_peer(7, c.address());
  send(c, kB, payload_of(10, 2));
  EXPECT_EQ(receive(b), (Received{7, payload_of(10, 2)}));

  queue(b, 7, payload_of(10, 3));
  send(b, kA, payload_of(10, 4));
  EXPECT_EQ(receive(c), (Received{kB, payload_of(10, 3)}));
  EXPECT_EQ(receive(a), (Received{kB, payload_of(10, 4)}));
}

TEST_P(DatagramConformance, ANewAddressReplacesAPeersOldOne) {
  DatagramDriver& a = rig().open();
  DatagramDriver& b = rig().open();
  DatagramDriver& c = rig().open();
  introduce(a, b);
  queue(a, kB, payload_of(10, 1));
  introduce(a, c);

  send(a, kB, payload_of(10, 2));
  EXPECT_EQ(receive(b).bytes, payload_of(10, 1));
  EXPECT_EQ(receive(c).bytes, payload_of(10, 2));
  send(b, kA, payload_of(10, 3));
  EXPECT_EQ(receive(a).source, std::nullopt);
  send(c, kA, payload_of(10, 4));
  EXPECT_EQ(receive(a).source, kB);
}

TEST_P(DatagramConformance, APeerIsStillNamedOnceAnotherHasLeftItsAddress) {
  DatagramDriver& a = rig().open();
  DatagramDriver& b = rig().open();
  introduce(a, b);
  a.add_peer(7, b.address());
  send(b, kA, payload_of(10, 1));
  EXPECT_EQ(receive(a).source, 7U);

  a.add_peer(7, a.address());
  send(b, kA, payload_of(10, 2));
  EXPECT_EQ(receive(a).source, kB);
}

TEST_P(DatagramConformance, APortMayBeItsOwnPeer) {
  DatagramDriver& a = rig().open();
  a.add_peer(3, a.address());
  send(a, 3, payload_of(40, 1));
  EXPECT_EQ(receive(a), (Received{3, payload_of(40, 1)}));
}

TEST_P(DatagramConformance, RefusesWhatIsNoAddressAndKeepsTheOldOne) {
  DatagramDriver& a = rig().open();
  DatagramDriver& b = rig().open();
  introduce(a, b);
  const DatagramAddress good = b.address();
  DatagramAddress longer = good;
  longer.push_back(0);

  EXPECT_THROW(a.add_peer(kB, {}), DriverError);
  EXPECT_THROW(a.add_peer(kB, ConstBytes(good).first(good.size() - 1)), DriverError);
  EXPECT_THROW(a.add_peer(kB, longer), DriverError);

  send(a, kB, payload_of(10, 1));
  EXPECT_EQ(receive(b).bytes, payload_of(10, 1));
}

TEST_P(DatagramConformance, HasTheSameCountersBeforeAndAfterTraffic) {
  DatagramDriver& a = rig().open();
  DatagramDriver& b = rig().open();
  introduce(a, b);
  const NamedValues before = a.counters();
  send(a, kB, payload_of(10, 1));
  receive(b);

  NamedValues after = a.counters();
  EXPECT_NE(after, before);
  for (NamedValue& value : after) value.value = 0;
  EXPECT_EQ(after, before);
}

}  // namespace
}  // namespace hfisim::test
