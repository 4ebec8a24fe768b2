#include "hfisim/host/psm/send_request.h"

#include <algorithm>

#include "hfisim/host/psm/bins.h"
#include "hfisim/host/psm/cutting.h"

namespace hfisim::psm {
namespace {

void cover_limit(EventSink& events, CoverLabel<bins::kLimit> name, std::uint64_t limit,
                 std::uint64_t length) {
  COVER(events, bins::kLimit, name, {{length == limit, "at"}, {length == limit + 1, "above"}});
}

}  // namespace

SendRequest::SendRequest(SendPath& path, Pool<SendRequest>& home, Peer& peer, const Send& send,
                         std::uint64_t tag, SendMode mode)
    : path_(path),
      home_(home),
      peer_(peer),
      id_(send.id),
      tag_(tag),
      blocking_(send.blocking),
      sequence_(peer.messages.next) {
  if (send.buffers.size() == 1) {
    data_ = send.buffers.front();
  } else if (const std::size_t length = total_bytes(send.buffers); length > 0) {
    staging_ = path.context.buffers.take(length);
    gather(send.buffers, staging_.bytes());
    COVER(path.context.events, bins::kQueue, "gathered");
    path.context.driver.spend(Work::kCopy, length);
    data_ = staging_.bytes().first(length);
  }
  flow_ = peer.route.flow_for(data_.size(), blocking_);
  opcode_ = choose_opcode(mode);
}

Opcode SendRequest::choose_opcode(SendMode mode) const {
  if (mode == SendMode::kSynchronous) return Opcode::kLongRts;
  if (length_bytes() <= path_.context.config.tiny_limit_bytes) return Opcode::kTiny;
  if (length_bytes() <= peer_.route.fragment_bytes(flow_)) return Opcode::kShort;
  return length_bytes() <= path_.context.config.eager_limit_bytes ? Opcode::kEager
                                                                  : Opcode::kLongRts;
}

void SendRequest::start() {
  Counters& counters = path_.context.counters;
  ++counters.tx_num;
  if (opcode_ == Opcode::kLongRts) {
    ++counters.rendezvous_send;
    flow_ = path_.context.message_flow;
  } else {
    ++counters.tx_eager_num;
    counters.tx_eager_bytes += length_bytes();
    ++(opcode_ == Opcode::kTiny    ? counters.tiny_send
       : opcode_ == Opcode::kShort ? counters.short_send
                                   : counters.eager_send);
  }
  if (path_.context.events.coverage != nullptr) cover_start();
  peer_.messages.next = sequence_.next();
  ++peer_.open_sends;
  path_.blocks.request(*this, counters.scb_egr_unavail_cnt);
}

void SendRequest::cover_start() const {
  const Config& config = path_.context.config;
  EventSink& events = path_.context.events;
  const std::uint32_t length = length_bytes();
  COVER(events, bins::kMessage, static_cast<int>(opcode_) - static_cast<int>(Opcode::kTiny), flow_,
        length % kDwordBytes != 0);
  COVER(events, bins::kWrap, {{sequence_.value() == MessageSequence::kMax, "msgseq"}});
  cover_limit(events, "zero", 0, length);
  cover_limit(events, "tiny", config.tiny_limit_bytes, length);
  cover_limit(events, "fragment", peer_.route.fragment_bytes(flow_), length);
  cover_limit(events, "pio", blocking_ ? config.blocking_pio_limit_bytes : config.pio_limit_bytes,
              length);
  cover_limit(events, "eager", config.eager_limit_bytes, length);
}

bool SendRequest::queue_blocks() {
  while (stage_ == Stage::kMessage || stage_ == Stage::kLongData) {
    if (!path_.blocks.available()) {
      COVER(path_.context.events, bins::kWait,
            {{stage_ == Stage::kMessage, "block_for_message"}, "block_for_long_data"});
      return false;
    }
    if (stage_ == Stage::kLongData) {
      queue_long_data();
    } else if (opcode_ == Opcode::kTiny) {
      queue_tiny();
    } else if (opcode_ == Opcode::kShort) {
      queue_short();
    } else if (opcode_ == Opcode::kEager) {
      queue_eager_fragment();
    } else {
      queue_rts();
    }
  }
  complete_if_done();
  return true;
}

Header SendRequest::envelope() const {
  Header header = peer_.route.header(opcode_, flow_);
  header.set<field::MsgSeq>(sequence_.value());
  if (opcode_ != Opcode::kTiny) header.set<field::MessageLength>(length_bytes());
  set_tag(header, tag_);
  return header;
}

// MQ-8: the block holds the data, so the request need not wait for it.
void SendRequest::queue_tiny() {
  Block& block = path_.blocks.take(envelope().set<field::TinyLength>(length_bytes()));
  set_inline_bytes(block.header, field::kTinyData, data_);
  stage_ = Stage::kEnded;
  peer_.queue(block);
}

void SendRequest::queue_short() {
  const std::uint32_t tail_bytes = length_bytes() % kDwordBytes;
  Header header = envelope();
  set_inline_bytes(header, field::kShortTail, data_.last(tail_bytes));
  stage_ = Stage::kEnded;
  queue_whole(header, data_.first(length_bytes() - tail_bytes));
}

void SendRequest::queue_eager_fragment() {
  const bool is_first = offset_bytes_ == 0;
  queue_fragment(envelope(), length_bytes());
  // MQ-11: the second packet overlaps the first, so that what is left is whole dwords.
  if (is_first && flow_ == kPioFlow) {
    offset_bytes_ -= round_up(length_bytes(), kDwordBytes) - length_bytes();
  }
}

bool SendRequest::rides_in_rts() const {
  return length_bytes() <= peer_.route.fragment_bytes(path_.context.message_flow) &&
         length_bytes() % kDwordBytes == 0;
}

void SendRequest::queue_rts() {
  stage_ = Stage::kAwaitingCts;
  queue_whole(envelope().set<field::SendToken>(Token::of(*this)).set<field::Blocking>(blocking_),
              rides_in_rts() ? data_ : ConstBytes{});
}

void SendRequest::queue_long_data() {
  Header header = peer_.route.header(Opcode::kLongData, flow_);
  header.set<field::ReceiveToken>(receive_token_).set<field::MessageLength>(accepted_bytes_);
  if (offset_bytes_ == 0) {
    offset_bytes_ = accepted_bytes_ % kDwordBytes;  // MQ-18
    set_inline_bytes(header, field::kLongDataHead, data_.first(offset_bytes_));
  }
  queue_fragment(header, accepted_bytes_);
}

// One packet by PIO, or up to a window by DMA.
void SendRequest::queue_fragment(const Header& header, std::uint32_t end_bytes) {
  const std::uint32_t fragment = peer_.route.fragment_bytes(flow_);
  const std::uint32_t most =
      flow_ == kDmaFlow ? std::max(fragment, peer_.route.window_bytes()) : fragment;
  const std::uint32_t length = std::min(most, end_bytes - offset_bytes_);
  Block& block = path_.blocks.take(header);
  fill_eager(block, data_.subspan(offset_bytes_, length), offset_bytes_, fragment);
  offset_bytes_ += length;
  if (offset_bytes_ == end_bytes) {
    stage_ = Stage::kEnded;
    if (block.packets == 1) request_ack(block.header);
  }
  queue(block);
}

void SendRequest::queue_whole(const Header& header, ConstBytes payload) {
  Block& block = path_.blocks.take(header);
  block.payload = payload;
  block.header.set_payload_bytes(static_cast<std::uint32_t>(payload.size()));
  request_ack(block.header);
  // MQ-9. Like libpsm2, it copies only what PIO will send.
  if (blocking_ && opcode_ == Opcode::kShort && flow_ == kPioFlow && path_.blocks.bounce(block)) {
    COVER(path_.context.events, bins::kQueue, "bounced");
    peer_.queue(block);
  } else {
    queue(block);
  }
}

void SendRequest::queue(Block& block) {
  block.owner = this;
  ++users_;
  peer_.queue(block);
}

bool SendRequest::on_plain_cts(std::uint32_t accepted_bytes, std::uint32_t receive_token) {
  if (stage_ != Stage::kAwaitingCts || accepted_bytes > length_bytes()) return false;
  if (accepted_bytes == 0 || rides_in_rts()) {  // MQ-16
    COVER(path_.context.events, bins::kRendezvous,
          {{accepted_bytes == 0, "nothing_accepted"}, "data_was_in_rts"});
    stage_ = Stage::kEnded;
    complete_if_done();
    return true;
  }
  stage_ = Stage::kLongData;
  accepted_bytes_ = accepted_bytes;
  receive_token_ = receive_token;
  flow_ = peer_.route.flow_for(accepted_bytes);
  COVER(path_.context.events, bins::kRendezvous,
        {{accepted_bytes < kDwordBytes, "under_a_dword"},
         {flow_ == kPioFlow && accepted_bytes % kDwordBytes == 0, "pio_dwords"},
         {flow_ == kPioFlow, "pio_odd_bytes"},
         {accepted_bytes % kDwordBytes == 0, "dma_dwords"},
         "dma_odd_bytes"});
  ++path_.context.counters.long_data_send;
  path_.blocks.request(*this, path_.context.counters.scb_egr_unavail_cnt);
  return true;
}

std::optional<ConstBytes> SendRequest::open_window(std::uint32_t accepted_bytes,
                                                   const Grant& grant) {
  const bool length_fits = stage_ == Stage::kAwaitingCts ? accepted_bytes <= length_bytes()
                                                         : accepted_bytes == accepted_bytes_;
  if (!awaits_cts() || !length_fits || grant.length_bytes > accepted_bytes - offset_bytes_ ||
      grant.message_offset_bytes > accepted_bytes - grant.length_bytes) {
    return std::nullopt;
  }
  accepted_bytes_ = accepted_bytes;
  offset_bytes_ += grant.length_bytes;
  stage_ = offset_bytes_ == accepted_bytes ? Stage::kEnded : Stage::kAwaitingGrants;
  ++users_;
  return data_.subspan(grant.message_offset_bytes, grant.length_bytes);
}

void SendRequest::on_window_closed() { on_block_released(); }

void SendRequest::on_block_released() {
  --users_;
  complete_if_done();
}

void SendRequest::fail() {
  stage_ = Stage::kEnded;
  status_ = Status::kUnreachable;
  stop_waiting_for_blocks();
  complete_if_done();
}

void SendRequest::complete_if_done() {
  if (stage_ != Stage::kEnded || users_ > 0) return;
  path_.context.completions.push({.id = id_,
                                  .status = status_,
                                  .peer = peer_.route.id(),
                                  .tag = tag_,
                                  .length_bytes = status_ == Status::kOk ? length_bytes() : 0,
                                  .message_bytes = length_bytes()});
  --peer_.open_sends;
  home_.release(*this);
}

}  // namespace hfisim::psm
