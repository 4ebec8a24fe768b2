#include "hfisim/driver/soft/soft_link.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/base/layout/crc.h"

namespace hfisim::soft {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLeastDatagramBytes = 128;
/// A packet this small is cheaper to copy than to lend.
constexpr std::size_t kMostCopiedBytes = 256;
constexpr std::size_t kCongestedPackets = 32;
constexpr std::size_t kMostPacketsForSilentPeer = 8192;
/// No port promises to wake its user once it is done with borrowed bytes.
constexpr Duration kLookAtPortAfter = 1ms;

constexpr EventKind kLostDatagrams{
    "lost_datagrams", "misses {0} of NIC {1}'s datagrams, and loses the packets that were there"};
constexpr EventKind kGivenUp{"peer_silent",
                             "loses {0} of its packets for NIC {1}, which does not answer"};

}  // namespace

NamedValues LinkCounters::values() const {
  return {{"SoftTxDatagrams", sent},
          {"SoftTxCreditOnly", sent_credit_only},
          {"SoftTxGivenUp", given_up},
          {"SoftRxDatagrams", received},
          {"SoftRxLost", lost},
          {"SoftRxLate", late},
          {"SoftRxStranger", from_strangers},
          {"SoftRxOtherRun", from_other_runs},
          {"SoftRxMalformed", malformed}};
}

SoftLink::SoftLink(DatagramDriver& driver, PacketPool& pool, EventSink& events,
                   std::uint32_t run_id)
    : driver_(driver),
      pool_(pool),
      events_(events),
      run_id_(run_id),
      head_(table_end(kMostRecords) + kMostRecords * kMostCopiedBytes) {}

void SoftLink::add_peer(std::uint32_t nic, ConstBytes address) {
  ensure(counters_.sent == 0, "every peer is added before credits are shared out");
  driver_.add_peer(nic, address);
  const std::size_t datagram_bytes = driver_.max_datagram_bytes(nic);
  if (datagram_bytes < kLeastDatagramBytes) {
    throw DriverError(
        fmt::format("the path to NIC {} carries datagrams of {} bytes; the software HFI needs {}",
                    nic, datagram_bytes, kLeastDatagramBytes));
  }
  if (!has_peer(nic)) {
    peers_.resize(std::max<std::size_t>(peers_.size(), nic + 1));
    peers_[nic] = std::make_unique<Peer>();
    ++peer_count_;
  }
  peers_[nic]->nic = nic;
  peers_[nic]->datagram_bytes = datagram_bytes;
  const std::size_t share = driver_.receive_capacity() / peer_count_;
  window_ = std::min(std::max(share, kUncreditedDatagrams + 1) - kUncreditedDatagrams, kMostWindow);
}

void SoftLink::activate(Peer& peer) {
  if (!std::exchange(peer.is_active, true)) active_.push_back(&peer);
}

void SoftLink::enqueue(std::uint32_t nic, PacketPtr packet) {
  ensure(packet->size() <= kMostPacketBytes, "a packet is at most 16 KiB long");
  Peer& peer = *peers_[nic];
  if (peer.credits.is_silent() && peer.waiting.size() >= kMostPacketsForSilentPeer) {
    ++counters_.given_up;
    events_.record(kGivenUp, {1, nic});
    return;
  }
  seal(*packet);
  peer.waiting.push(std::move(packet));
  activate(peer);
}

bool SoftLink::is_congested(std::uint32_t nic) const {
  const Peer& peer = *peers_[nic];
  return peer.waiting.size() >= kCongestedPackets && !peer.credits.is_silent();
}

bool SoftLink::receive(Instant now, Fifo<PacketPtr>& arrivals) {
  // Enough to take all that was waiting, so that the credits given next have room behind them.
  const std::size_t batch = driver_.receive_capacity() + 1;
  deadline_.reset();
  for (std::size_t taken = 0; taken < batch; ++taken) {
    const std::optional<Datagram> datagram = driver_.poll();
    if (!datagram) return taken != 0;
    accept(*datagram, now, arrivals);
  }
  deadline_ = now;
  return true;
}

void SoftLink::accept(const Datagram& datagram, Instant now, Fifo<PacketPtr>& arrivals) {
  ++counters_.received;
  if (!datagram.source || !has_peer(*datagram.source)) {
    ++counters_.from_strangers;
    return;
  }
  Peer& peer = *peers_[*datagram.source];
  const LinkHeader& header = contents_.header;
  const bool is_parsed = parse_datagram(datagram.bytes, contents_);
  if (is_parsed && header.run_id != run_id_) {
    ++counters_.from_other_runs;
    return;
  }
  const bool has_records = contents_.count != 0;
  if (!is_parsed || !peer.credits.is_plausible(header, has_records)) {
    ++counters_.malformed;
    return;
  }

  const std::uint64_t taken = peer.credits.taken();
  peer.credits.on_heard(header, now);
  activate(peer);
  const std::uint64_t in_turn = taken + (has_records ? 1 : 0);
  if (header.sent < in_turn) {
    counters_.late += has_records ? 1 : 0;
    return;
  }
  if (const std::uint64_t missed = header.sent - in_turn; missed != 0) {
    peer.reassembly.abandon();
    counters_.lost += missed;
    events_.record(kLostDatagrams, {missed, peer.nic});
  }
  for (const Record& record : contents_.records()) {
    if (PacketPtr packet = peer.reassembly.add(record, pool_)) arrivals.push(std::move(packet));
  }
  // The peer may have given up half way through a packet.
  if (!header.is_mid_packet) peer.reassembly.abandon();
}

bool SoftLink::transmit(Instant now, bool withhold_credit) {
  const std::uint64_t work_before = counters_.sent + counters_.given_up;
  bool port_is_busy = false;
  // By index, since an event sink may queue a packet and so lengthen the list.
  for (std::size_t index = 0; index != active_.size();) {
    Peer& peer = *active_[index++];
    if (peer.credits.on_time(now, !peer.waiting.empty(), peer.reassembly.awaits_pieces())) {
      give_up(peer);
    }
    port_is_busy = port_is_busy || !serve(peer, now, withhold_credit ? 0 : window_);
    deadline_ = earlier(deadline_, peer.credits.deadline());
  }
  const bool worked = counters_.sent + counters_.given_up != work_before;
  if (worked) driver_.flush();
  const bool reclaimed = reclaim_loans();

  // Peers take turns at the head of the line for a busy port.
  if (port_is_busy) std::ranges::rotate(active_, active_.begin() + 1);
  std::erase_if(active_, [this](Peer* peer) {
    peer->is_active = !peer->is_idle() || peer->credits.owes_datagram(window_);
    return !peer->is_active;
  });
  if (port_is_busy || !loans_.empty()) deadline_ = earlier(deadline_, now + kLookAtPortAfter);
  return worked || reclaimed;
}

bool SoftLink::serve(Peer& peer, Instant now, std::size_t window) {
  while (!peer.waiting.empty() && peer.credits.may_send(now)) {
    if (!send_datagram(peer, true, window)) return false;
  }
  return !peer.credits.owes_datagram(window) || send_datagram(peer, false, window);
}

std::size_t SoftLink::choose_records(Peer& peer) {
  std::size_t& count = contents_.count;
  std::size_t copied = 0;
  std::size_t room = peer.datagram_bytes - kLinkHeaderBytes;
  while (count < std::min({peer.waiting.size(), kMostRecords, copied + kMaxBorrowedPieces})) {
    const Packet& packet = *peer.waiting[count];
    if (kRecordBytes + packet.size() > room) break;
    room -= kRecordBytes + packet.size();
    if (copied == count && packet.size() <= kMostCopiedBytes) ++copied;
    contents_.table[count++] = {packet.size(), 0, packet.bytes(), packet.sideband};
  }
  if (count == 0) {
    const Packet& packet = *peer.waiting.front();
    const ConstBytes rest = packet.bytes().subspan(peer.cut_bytes);
    contents_.table[count++] = {packet.size(), peer.cut_bytes,
                                rest.first(std::min(rest.size(), room - kRecordBytes)),
                                packet.sideband};
  }
  return copied;
}

bool SoftLink::send_datagram(Peer& peer, bool has_records, std::size_t window) {
  contents_.count = 0;
  const std::size_t copied = has_records ? choose_records(peer) : 0;
  const std::span<const Record> records = contents_.records();
  const std::size_t reached =
      has_records ? records.back().offset_bytes + records.back().bytes.size() : 0;
  const bool ends_mid_packet = has_records && reached < records.back().packet_bytes;
  const std::size_t finished = ends_mid_packet ? 0 : records.size();

  contents_.header = peer.credits.next_header(has_records, peer.waiting.size() > finished, window);
  contents_.header.run_id = run_id_;
  contents_.header.is_mid_packet = has_records ? ends_mid_packet : peer.cut_bytes != 0;
  write_header_and_table(contents_, head_);
  std::uint8_t* head_end = head_.data() + table_end(records.size());
  for (const Record& record : records.first(copied)) {
    head_end = std::copy(record.bytes.begin(), record.bytes.end(), head_end);
  }
  std::array<ConstBytes, kMaxBorrowedPieces> pieces;
  std::ranges::transform(records.subspan(copied), pieces.begin(), &Record::bytes);

  const ConstBytes head{head_.data(), head_end};
  const auto lent = std::span{pieces}.first(records.size() - copied);
  std::optional<SendTicket> ticket = driver_.send(peer.nic, head, lent);
  if (!ticket) {
    driver_.flush();
    reclaim_loans();
    ticket = driver_.send(peer.nic, head, lent);
  }
  if (!ticket) return false;

  peer.credits.on_sent(contents_.header, window);
  ++counters_.sent;
  if (has_records) {
    peer.cut_bytes = ends_mid_packet ? reached : 0;
    peer.last_ticket = *ticket;
  } else {
    ++counters_.sent_credit_only;
  }
  for (std::size_t index = 0; index < finished; ++index) {
    PacketPtr packet = peer.waiting.pop();
    if (index >= copied) loans_.push({*ticket, std::move(packet)});
  }
  return true;
}

void SoftLink::give_up(Peer& peer) {
  const std::size_t packets = peer.waiting.size();
  if (std::exchange(peer.cut_bytes, 0) != 0) loans_.push({peer.last_ticket, peer.waiting.pop()});
  peer.waiting.clear();
  peer.reassembly.abandon();
  counters_.given_up += packets;
  if (packets != 0) events_.record(kGivenUp, {packets, peer.nic});
}

bool SoftLink::reclaim_loans() {
  if (loans_.empty()) return false;
  const std::size_t before = loans_.size();
  const SendTicket done = driver_.sends_done();
  while (!loans_.empty() && loans_.front().ticket < done) loans_.pop();
  return loans_.size() != before;
}

bool SoftLink::idle() const {
  return loans_.empty() && std::ranges::all_of(active_, &Peer::is_idle);
}

}  // namespace hfisim::soft
