#include "hfisim/host/rxr/transfers.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "hfisim/host/rxr/bins.h"
#include "hfisim/host/rxr/slot_id.h"

namespace hfisim::rxr {
namespace {

using Kind = Inbound::Kind;

/// An RTR's window has 32 bits.
constexpr std::uint64_t kLargestWindowBytes = std::numeric_limits<std::uint32_t>::max();

bool uses_device(const Inbound& transfer) {
  return is_long_read(transfer.type) || transfer.type == Type::kReadRtr;
}

CoverLabel<bins::kWindow> label_of(const Inbound& transfer) {
  return {
      {transfer.kind == Kind::kWrite, "write"}, {transfer.kind == Kind::kRead, "read"}, "message"};
}

}  // namespace

Inbound::Inbound(Context& context, Peer& from, Kind what, const Header& request)
    : UnexpectedEntry({from.id, request.tag}),
      peer(from),
      kind(what),
      type(request.type),
      is_tagged((request.flags & flag::kTagged) != 0),
      msg_id(static_cast<std::uint32_t>(request.msg_id)),
      tx_id(static_cast<std::uint32_t>(request.tx_id)),
      credit_request(request.credit_request),
      length_bytes(request.data_len),
      remote_data(request.cq_data),
      targets(request.targets),
      sources(request.sources),
      pieces(&context.shared.memory),
      buffers(context.shared.memory) {}

void Transfers::read(Peer& peer, const Receive& into, const RemoteRanges& from) {
  const Header request{.data_len = from.total_bytes(),
                       .credit_request = context_.config.send_credits,
                       .targets = from};
  Inbound& read = table_.make(context_, peer, Kind::kRead, request);
  read.id = into.id;
  read.buffers.append(into.buffers);
  read.has_begun = true;
  read.watch.start(*peer.channel);
  start_read(read);
}

// RXR-38 to RXR-40.
void Transfers::start_read(Inbound& read) {
  Peer& peer = read.peer;
  peer.transfers.push_back(read.of_peer);
  read.window_end = 0;
  if (peer.shares_device_reads(context_.config)) {
    ++context_.counters.device_reads;
    COVER(context_.shared.events, bins::kTransfer, "device_read");
    read.type = Type::kReadRtr;
    read_with_device(read, read.targets);
  } else if (read.length_bytes < peer.data_bytes()) {
    ++context_.counters.short_reads;
    read.type = Type::kShortRtr;
    read.window_end = read.length_bytes;
    request_read(read);
  } else {
    ++context_.counters.long_reads;
    read.type = Type::kLongRtr;
    ask_for_credits(read);
  }
}

void Transfers::request_read(Inbound& read) {
  Header request = read.peer.request(read.type);
  request.data_len = read.length_bytes;
  request.rx_id = SlotId::of(read);
  request.window = read.window_end;
  request.targets = read.targets;
  read.peer.outbox.post(request);
}

void Transfers::read_with_device(Inbound& transfer, const RemoteRanges& from) {
  transfer.window_end = from.total_bytes();
  transfer.peer.outbox.post(context_.shared.make_read(SlotId::of(transfer), from, transfer.tx_id));
}

void Transfers::begin(Inbound& transfer) {
  const std::uint64_t wanted = is_long_read(transfer.type) && transfer.kind == Kind::kMessage
                                   ? std::min(transfer.length_bytes, transfer.buffers.total_bytes())
                                   : transfer.length_bytes;
  if (transfer.received_bytes == wanted) return answer_and_finish(transfer);
  transfer.has_begun = true;
  transfer.peer.transfers.push_back(transfer.of_peer);
  transfer.watch.start(*transfer.peer.channel);
  if (is_long_read(transfer.type)) {
    read_with_device(transfer, transfer.sources.first(wanted));  // RXR-34
  } else if (is_medium(transfer.type)) {
    transfer.window_end = wanted;
  } else {
    transfer.window_end = transfer.received_bytes;
    ask_for_credits(transfer);
  }
}

// RXR-26.
void Transfers::place(Inbound& message, std::uint64_t offset, ConstBytes data) {
  if (data.empty()) return;
  context_.cpu.spend(Work::kCopy, data.size());
  message.buffers.write(offset, data);
}

bool Transfers::add(Inbound& transfer, std::uint64_t offset, ConstBytes data) {
  if (transfer.turn.linked() || offset < transfer.window_start || offset > transfer.window_end ||
      data.size() > transfer.window_end - std::max(offset, transfer.received_bytes)) {
    return false;
  }
  if (transfer.kind != Kind::kWrite) {
    place(transfer, offset, data);
  } else if (const auto memory = transfer.targets.resolve(context_.shared.keys, {.write = true})) {
    context_.cpu.spend(Work::kCopy, data.size());
    copy_in(data, *memory, offset);
  } else {  // the key has been withdrawn meanwhile
    ++context_.counters.denied_requests;
    COVER(context_.shared.events, bins::kTransfer, "write_withdrawn");
    context_.shared.events.record(srd::kDenial, {transfer.peer.id});
    deny(transfer);
    return true;
  }
  transfer.received_bytes += data.size();
  if (transfer.received_bytes < transfer.window_end) return true;
  if (transfer.is_whole() || uses_device(transfer)) {
    answer_and_finish(transfer);
  } else {  // RXR-32
    return_credits(transfer);
    ask_for_credits(transfer);
  }
  return true;
}

// DATA may overtake the READRSP, but the first window is not whole without it (RXR-39).
bool Transfers::on_data(Peer& peer, const Parsed& packet) {
  const Header& header = packet.header;
  Inbound* const transfer = find_slot(table_, header.rx_id, peer);
  if (transfer == nullptr || !transfer->has_begun || uses_device(*transfer) ||
      is_medium(transfer->type)) {
    return false;
  }
  if (header.type == Type::kReadRsp) {
    if (transfer->kind != Kind::kRead || transfer->tx_id != 0) return false;
    transfer->tx_id = static_cast<std::uint32_t>(header.tx_id);
  }
  COVER(context_.shared.events, bins::kSegment,
        {{transfer->kind == Kind::kRead && transfer->tx_id == 0, "data_before_readrsp"},
         {header.offset > transfer->received_bytes, "data_overtakes"}});
  return add(*transfer, header.offset, packet.data);
}

bool Transfers::on_read_data(Peer& peer, std::uint32_t rx_id, std::uint64_t offset,
                             ConstBytes data) {
  Inbound* const transfer = find_slot(table_, rx_id, peer);
  return transfer != nullptr && transfer->has_begun && uses_device(*transfer) &&
         add(*transfer, offset, data);
}

bool Transfers::on_read_denied(Peer& peer, std::uint32_t rx_id) {
  Inbound* const transfer = find_slot(table_, rx_id, peer);
  if (transfer == nullptr || !transfer->has_begun ||
      (transfer->kind != Kind::kRead && !uses_device(*transfer))) {
    return false;
  }
  deny(*transfer);
  return true;
}

void Transfers::deny(Inbound& transfer) {
  if (transfer.kind != Kind::kRead) {
    transfer.peer.outbox.post_receipt(transfer.tx_id, srd::Outcome::kDenied);
  }
  finish(transfer, Status::kDenied);
}

void Transfers::answer_and_finish(Inbound& transfer) {
  Outbox& outbox = transfer.peer.outbox;
  if (is_long_read(transfer.type)) {
    outbox.post({.type = Type::kEor, .tx_id = transfer.tx_id, .rx_id = SlotId::of(transfer)});
  } else if (transfer.kind == Kind::kWrite) {
    outbox.post_receipt(transfer.tx_id, srd::Outcome::kDone);
  }
  // RXR-36.
  if (transfer.kind == Kind::kWrite && transfer.remote_data) transfer.id = kRemoteWrite;
  finish(transfer, Status::kOk);
}

void Transfers::finish(Inbound& transfer, Status status) {
  if (transfer.id) {
    Completion completion{*transfer.id,
                          status,
                          transfer.peer.id,
                          transfer.envelope().tag,
                          0,
                          transfer.length_bytes,
                          transfer.remote_data};
    if (status == Status::kOk) {
      completion.length_bytes = transfer.length_bytes;
      if (transfer.kind == Kind::kMessage &&
          transfer.buffers.total_bytes() < transfer.length_bytes) {
        ++context_.counters.truncated_receives;
        completion.status = Status::kTruncated;
        completion.length_bytes = transfer.buffers.total_bytes();
      }
    }
    context_.completions.push(completion);
  }
  if (is_medium(transfer.type) && transfer.has_begun)
    transfer.peer.by_msg_id.erase(transfer.msg_id);
  transfer.turn.unlink();
  return_credits(transfer);
  table_.release(transfer);
}

void Transfers::ask_for_credits(Inbound& transfer) {
  transfer.peer.wanting_credit.push_back(transfer.turn);
  grant_credits(transfer.peer);
  if (transfer.turn.linked()) ++context_.counters.credit_waits;
}

// RXR-33. The smallest grant never overrides the count of buffers (RXR-W12), and a peer that has
// its share waits for its own windows, so one that dies holds up no other.
void Transfers::grant_credits(Peer& peer) {
  const Config& config = context_.config;
  while (Inbound* const transfer = peer.wanting_credit.front()) {
    const std::uint64_t sharers = peers_with_credits_ + (peer.granted_credits == 0 ? 1 : 0);
    const auto share = divide_up<std::uint64_t>(config.receive_credits, sharers);
    COVER(context_.shared.events, bins::kWindow, label_of(*transfer),
          {{peer.granted_credits >= share, "share_used"},
           {free_credits_ == 0, "no_buffers"},
           {transfer->window_start == 0 && transfer->received_bytes <= peer.data_bytes(), "first"},
           "later"});
    if (peer.granted_credits >= share) return;
    if (free_credits_ == 0) {
      if (!peer.starved.linked()) starved_.push_back(peer.starved);
      return;
    }
    const std::uint64_t fair = std::min(transfer->credit_request, share - peer.granted_credits);
    open_window(*transfer,
                std::min(std::max<std::uint64_t>(config.min_credits, fair), free_credits_));
  }
}

void Transfers::open_window(Inbound& transfer, std::uint64_t packets) {
  Peer& peer = transfer.peer;
  const std::uint64_t window = std::min({transfer.length_bytes - transfer.received_bytes,
                                         packets * peer.data_bytes(), kLargestWindowBytes});
  transfer.turn.unlink();
  transfer.window_start = transfer.received_bytes;
  transfer.window_end = transfer.received_bytes + window;
  transfer.credits = divide_up(window, peer.data_bytes());
  if (peer.granted_credits == 0) ++peers_with_credits_;
  peer.granted_credits += transfer.credits;
  free_credits_ -= transfer.credits;

  const bool is_read = transfer.kind == Kind::kRead;
  if (is_read && transfer.window_start == 0) return request_read(transfer);
  ++context_.counters.cts_send;
  peer.outbox.post({.type = Type::kCts,
                    .flags = is_read ? flag::kEmulatedRead : std::uint16_t{0},
                    .tx_id = transfer.tx_id,
                    .rx_id = SlotId::of(transfer),
                    .window = window});
}

void Transfers::return_credits(Inbound& transfer) {
  if (transfer.credits == 0) return;
  Peer& peer = transfer.peer;
  free_credits_ += transfer.credits;
  peer.granted_credits -= std::exchange(transfer.credits, 0);
  if (peer.granted_credits == 0) --peers_with_credits_;
  while (free_credits_ > 0 && !starved_.empty()) {
    Peer& waiting = *starved_.front();
    waiting.starved.unlink();
    grant_credits(waiting);
  }
  grant_credits(peer);
}

void Transfers::abandon(Peer& peer, bool has_successor) {
  for (Inbound& transfer : peer.wanting_credit) transfer.turn.unlink();
  LinkedList<Inbound> reads;
  for (Inbound& transfer : peer.transfers) {
    COVER(context_.shared.events, bins::kAbandoned,
          {{transfer.kind == Kind::kRead && transfer.received_bytes == 0, "unanswered_read"},
           "incoming"},
          has_successor);
    if (has_successor && transfer.kind == Kind::kRead && transfer.received_bytes == 0) {
      return_credits(transfer);
      reads.push_back(transfer.of_peer);
    } else {
      finish(transfer, Status::kUnreachable);
    }
  }
  for (Inbound& read : reads) {
    ++context_.counters.reissued_operations;
    start_read(read);
  }
}

}  // namespace hfisim::rxr
