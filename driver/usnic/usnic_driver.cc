#include "hfisim/driver/usnic/usnic_driver.h"

#include <algorithm>

#include <fmt/core.h>

#include "hfisim/base/counted.h"
#include "hfisim/base/errors.h"

namespace hfisim {
namespace {

// A port's address.
using MacHigh = Be16<0>;
using MacLow = Be32<2>;
using Ip = Be32<6>;
using Port = Be16<10>;
using Mtu = Be16<12>;

static_assert(kMaxBorrowedPieces < usnic::kMaxSendBuffers);

}  // namespace

UsnicDriver::UsnicDriver(UsnicPort& port, EventSink& events)
    : port_(port), sender_(port, counters_, events), receiver_(port, counters_, events) {}

DatagramAddress UsnicDriver::address() const {
  const UsnicPortInfo& info = port_.info();
  DatagramAddress bytes(Mtu::kEnd);
  MacHigh::set(bytes.data(), info.address.mac >> 32);
  MacLow::set(bytes.data(), info.address.mac);
  Ip::set(bytes.data(), info.address.ip);
  Port::set(bytes.data(), info.address.port);
  Mtu::set(bytes.data(), info.geometry.mtu_bytes);
  return bytes;
}

void UsnicDriver::add_peer(DatagramPeer peer, ConstBytes address) {
  const std::uint8_t* bytes = address.data();
  if (address.size() != Mtu::kEnd || Mtu::get(bytes) <= ethernet::kHeaderBytes) {
    throw DriverError(fmt::format("the address of peer {} is not that of a usNIC port", peer));
  }
  const Peer added{.address = {std::uint64_t{MacHigh::get(bytes)} << 32 | MacLow::get(bytes),
                               Ip::get(bytes), static_cast<std::uint16_t>(Port::get(bytes))},
                   .mtu_bytes = std::min(Mtu::get(bytes), port_.info().geometry.mtu_bytes)};
  peers_.add(peer, added, added.address);
}

std::size_t UsnicDriver::max_datagram_bytes(DatagramPeer peer) const {
  return peers_.destination(peer).mtu_bytes - ethernet::kHeaderBytes;  // VIC-17
}

std::optional<SendTicket> UsnicDriver::send(DatagramPeer peer, ConstBytes head,
                                            std::span<const ConstBytes> borrowed) {
  const Peer& to = peers_.destination(peer);
  std::size_t total_bytes = head.size();
  for (const ConstBytes piece : borrowed) total_bytes += piece.size();
  ensure(
      borrowed.size() <= kMaxBorrowedPieces && ethernet::kHeaderBytes + total_bytes <= to.mtu_bytes,
      "a datagram is within the port's limits");
  return sender_.send(to.address, head, borrowed, total_bytes);
}

SendTicket UsnicDriver::sends_done() {
  port_.before_poll();
  return sender_.reclaim();
}

std::optional<Datagram> UsnicDriver::poll() {
  port_.before_poll();
  sender_.reclaim();
  const std::optional<ConstBytes> frame = receiver_.next_frame();
  if (!frame) return std::nullopt;
  ++counters_.rx_datagrams;
  return Datagram{.source = peers_.sender(ethernet::source(*frame)),  // RUDP-W7
                  .bytes = frame->subspan(ethernet::kHeaderBytes)};
}

std::vector<std::string> UsnicDriver::held() const {
  return spell_holdings({{sender_.unfinished(), "work queue descriptor"}});
}

}  // namespace hfisim
