#include "hfisim/host/rxr/srd/channel.h"

#include <array>
#include <utility>

#include "hfisim/base/random.h"
#include "hfisim/host/rxr/bins.h"
#include "hfisim/host/rxr/srd/port.h"

namespace hfisim::rxr::srd {
namespace {

/// What a sender may have on the wire before its peer has named a window.
constexpr std::uint32_t kFirstWindow = 8;
/// How often an endpoint that is closing asks whether its verdicts have arrived.
constexpr std::uint32_t kClosingProbes = 8;

constexpr EventKind kGaveUp{"srd_gave_up", "gives up on node {0}"};
constexpr EventKind kRestart{"srd_restart",
                             "finds that node {0} has restarted, with connid {1:#x}"};

}  // namespace

Channel::Channel(Shared& shared, Client& client, Port& port, PeerId peer, Connids connids)
    : shared_(shared),
      client_(client),
      port_(port),
      peer_(peer),
      mtu_bytes_(port.driver().max_datagram_bytes(peer) - Header::kBytes),
      connids_(connids),
      sending_(shared, client, peer, std::min(kFirstWindow, port.window()),
               [this](std::uint32_t in_a_row) { on_send_timeout(in_a_row); }),
      reads_(shared, peer),
      watch_timer_(shared.timers, [this] { on_watch_timeout(); }),
      linger_timer_(shared.timers, [this] { on_linger_timeout(); }) {}

void Channel::wake() {
  if (!dead_) port_.schedule_packets(*this);
}

bool Channel::drained() const {
  return sending_.idle() && reads_.idle() && !packet_turn_.linked() && !report_turn_.linked() &&
         !linger_timer_.armed();
}

void Channel::on_datagram(const Header& header, ConstBytes body) {
  if (!is_sequenced(header.kind) && !(is_report(header.kind) && body.size() == Report::kBytes)) {
    ++shared_.counters.malformed_packets;
    return;
  }
  if (header.kind == Kind::kProbe) {
    owed_answer_ = {header.src_connid, header.cookie};
    port_.schedule_reports(*this);
  }
  if (header.src_connid != connids_.peer || header.dst_connid != connids_.own) {
    return on_other_connids(header);
  }
  heard_ = true;
  if (is_report(header.kind)) return on_report(header, Report::read(body.data()));
  on_sequenced(header, body);
}

// Another connid is as likely to be a late packet from an earlier endpoint as the first from a new
// one. Only the endpoint that is there now can answer a fresh probe.
void Channel::on_other_connids(const Header& header) {
  const bool is_for_us = header.dst_connid == connids_.own;
  if (header.src_connid != connids_.peer) {
    if (!newcomer_ || newcomer_->connid != header.src_connid) {
      newcomer_ = {header.src_connid, last_token_};
      COVER(shared_.events, bins::kPeer, "newcomer");
    } else if (header.kind == Kind::kAlive && is_for_us &&
               asked_since(newcomer_->token, header.cookie)) {
      ++shared_.counters.peer_restarts;
      COVER(shared_.events, bins::kPeer, "restart");
      shared_.events.record(kRestart, {peer_, header.src_connid});
      connids_.peer = header.src_connid;
      reset();
      heard_ = true;
      return client_.on_restart(peer_);
    }
    probe();
  } else if (header.kind == Kind::kProbe) {
    // The peer still takes us for our predecessor, and so has dropped all that we sent.
    sending_.resend_all();
    COVER(shared_.events, bins::kPeer, "taken_for_predecessor");
    wake();
  } else if (header.kind != Kind::kAlive) {
    probe();
  }
  ++shared_.counters.stale_connids;
}

void Channel::on_report(const Header& header, const Report& report) {
  if (header.kind == Kind::kAlive && asked_since(token_at_delivery_, header.cookie)) {
    linger_timer_.cancel();
  }
  sending_.on_report(header, report);
  wake();
}

void Channel::on_sequenced(const Header& header, ConstBytes body) {
  if ((header.flags & kUnsequenced) != 0) {
    (void)deliver(header, body);
    return;
  }
  if (verdicts_.is_too_far(header.sequence)) {
    ++shared_.counters.malformed_packets;
    return;
  }
  last_stamp_ = header.stamp;
  owed_ack_ = owed_ack_.value_or(Kind::kAck);
  port_.schedule_reports(*this);
  COVER(shared_.events, bins::kDelivery,
        static_cast<int>(header.kind) - static_cast<int>(Kind::kSend),
        {{verdicts_.has(header.sequence), "duplicate"},
         {header.sequence < verdicts_.end(), "fills_gap"},
         {header.sequence > verdicts_.end(), "leaves_gap"},
         "next"});
  if (verdicts_.has(header.sequence)) {
    ++shared_.counters.duplicate_packets;
    return linger();
  }
  port_.count_arrival(last_epoch_);
  const bool delivered = deliver(header, body);
  verdicts_.give(header.sequence, delivered);
  if (!delivered) {
    owed_ack_ = Kind::kRnr;
    return;
  }
  ++shared_.advances;
  linger();
}

void Channel::linger() {
  token_at_delivery_ = last_token_;
  linger_tries_ = 0;
  linger_timer_.arm(shared_.next_try(0));
}

bool Channel::deliver(const Header& header, ConstBytes body) {
  if (header.kind == Kind::kSend) return client_.on_packet(peer_, body, header.cookie);
  if (header.kind == Kind::kRead) {
    reads_.on_read(header.cookie, body);
    wake();
  } else if (header.kind == Kind::kReadData && body.size() >= kReadDataBytes) {
    client_.on_read_data(peer_, header.cookie, load<std::uint64_t>(body.data()),
                         body.subspan(kReadDataBytes));
  } else if (header.kind == Kind::kReceipt && body.size() == kReceiptBytes &&
             Outcome{load<std::uint32_t>(body.data())} <= Outcome::kReadDenied) {
    client_.on_receipt(peer_, header.cookie, Outcome{load<std::uint32_t>(body.data())});
  } else {
    ++shared_.counters.malformed_packets;
  }
  return true;
}

Channel::Turn Channel::send_packet() {
  Packet* packet = sending_.due();
  if (packet == nullptr) {
    packet = sending_.has_room() ? fresh_packet() : nullptr;
    if (packet == nullptr) return Turn::kIdle;
    sending_.admit(*packet);
  }
  sending_.stamp(*packet);
  packet->header.src_connid = connids_.own;
  packet->header.dst_connid = connids_.peer;
  packet->header.write(packet->datagram().data());
  if (!port_.send(peer_, packet->datagram())) {
    COVER(shared_.events, bins::kRecovery, "driver_busy");
    return Turn::kBusy;
  }
  sending_.on_sent(*packet);
  return Turn::kSent;
}

// The client and the reads take turns.
Packet* Channel::fresh_packet() {
  reads_go_first_ = !reads_go_first_;
  Packet* packet = reads_go_first_ && !reads_.idle() ? nullptr : client_.next_packet(peer_);
  return packet != nullptr ? packet : reads_.next_packet(mtu_bytes_);
}

bool Channel::send_reports() {
  if (owed_answer_) {
    if (!send_report(Kind::kAlive, *owed_answer_)) return false;
    owed_answer_.reset();
  }
  if (owed_ack_) {
    if (!send_report(*owed_ack_, {connids_.peer})) return false;
    ++shared_.counters.ack_send;
    owed_ack_.reset();
  }
  if (owes_probe_) {
    if (!send_report(Kind::kProbe, {connids_.peer, last_token_ + 1})) return false;
    ++shared_.counters.probe_send;
    ++last_token_;
    owes_probe_ = false;
  }
  return true;
}

bool Channel::send_report(Kind kind, Question to) {
  Header header{kind, 0, last_stamp_, connids_.own, to.connid, to.token};
  Report report;
  if (to.connid == connids_.peer) {  // a newcomer must not take its predecessor's verdicts
    header.sequence = verdicts_.end();
    report = verdicts_.report();
  }
  report.window = port_.window();
  std::array<std::uint8_t, Header::kBytes + Report::kBytes> datagram;
  header.write(datagram.data());
  report.write(datagram.data() + Header::kBytes);
  return port_.send(peer_, datagram);
}

void Channel::probe() {
  owes_probe_ = true;
  port_.schedule_reports(*this);
}

void Channel::on_send_timeout(std::uint32_t in_a_row) {
  if (in_a_row > shared_.config.retry_limit) {
    COVER(shared_.events, bins::kPeer, "send_gives_up");
    return give_up();
  }
  // Rounds differ in length with no pattern, so a periodic loss cannot take the same packet in
  // each.
  if (in_a_row > 1 && mix_bits(in_a_row) % 2 == 0) probe();
  wake();
}

void Channel::on_watch_timeout() {
  if (std::exchange(heard_, false)) {
    silent_periods_ = 0;
  } else if (silent_periods_++ == shared_.config.retry_limit) {
    COVER(shared_.events, bins::kPeer, "watch_gives_up");
    return give_up();
  } else {
    COVER(shared_.events, bins::kPeer, "watch_probe");
    probe();
  }
  watch_timer_.arm(shared_.after(shared_.config.max_retransmit_timeout));
}

// If this endpoint closed while its last ACK was lost, the peer would fail a send that has arrived,
// or repeat it to our successor. The peer may rightly have closed once it had its verdicts, so the
// probes end quietly, and well before the retry limit.
void Channel::on_linger_timeout() {
  const std::uint32_t patience = is_closing_ ? 0 : shared_.config.retry_limit / 2;
  const bool is_last = linger_tries_++ >= std::max(kClosingProbes, patience);
  COVER(shared_.events, bins::kPeer, {{is_last, "linger_ends"}, "linger_probe"});
  if (is_last) return;
  probe();
  linger_timer_.arm(shared_.next_try(linger_tries_));
}

void Channel::reset() {
  sending_.reset();
  reads_.reset();
  verdicts_ = {};
  owed_ack_.reset();
  owes_probe_ = false;
  newcomer_.reset();
  linger_timer_.cancel();
}

void Channel::give_up() {
  ++shared_.counters.unreachable_peers;
  shared_.events.record(kGaveUp, {peer_});
  dead_ = true;
  reset();
  watch_timer_.cancel();
  packet_turn_.unlink();
  report_turn_.unlink();
  client_.on_unreachable(peer_);
}

void Watch::start(Channel& channel) {
  if (channel_ != nullptr) return;
  channel_ = &channel;
  if (channel.watchers_++ > 0) return;
  channel.silent_periods_ = 0;
  channel.watch_timer_.arm(channel.shared_.after(channel.shared_.config.max_retransmit_timeout));
}

void Watch::stop() {
  Channel* const channel = std::exchange(channel_, nullptr);
  if (channel != nullptr && --channel->watchers_ == 0) channel->watch_timer_.cancel();
}

}  // namespace hfisim::rxr::srd
