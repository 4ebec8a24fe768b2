#include "hfisim/host/psm/receive_request.h"

#include <algorithm>

#include "hfisim/host/psm/bins.h"

namespace hfisim::psm {

ReceiveRequest::ReceiveRequest(SendPath& path, Pool<ReceiveRequest>& home, const Receive& receive,
                               Peer* named, TagFilter filter)
    : PostedEntry(receive.id, selector_of(named, filter)),
      path_(path),
      home_(home),
      peer_(named),
      segments_(&path.context.memory) {
  if (receive.buffers.size() == 1) {
    target_ = receive.buffers.front();
  } else {
    segments_.assign(receive.buffers.begin(), receive.buffers.end());
  }
}

void ReceiveRequest::match(Peer& sender, std::uint64_t tag, std::uint32_t message_bytes) {
  peer_ = &sender;
  tag_ = tag;
  message_bytes_ = message_bytes;
  const std::size_t room = segments_.empty() ? target_.size() : total_bytes<Bytes>(segments_);
  const std::size_t accepted = std::min<std::size_t>(room, message_bytes);
  if (!segments_.empty()) {
    // A grant reveals the offset in the page, which must not depend on the allocator.
    const bool may_be_granted = accepted > path_.context.config.eager_limit_bytes;
    staging_ =
        path_.context.buffers.take(may_be_granted ? round_up(accepted, kPageBytes) : accepted);
    target_ = staging_.bytes();
  }
  target_ = target_.first(accepted);
}

void ReceiveRequest::send_plain_cts(std::uint32_t send_token, bool has_data) {
  send_token_ = send_token;
  if (has_data) arrived_bytes_ = static_cast<std::uint32_t>(target_.size());
  path_.blocks.request(*this, path_.context.counters.scb_egr_unavail_cnt);
}

bool ReceiveRequest::queue_blocks() {
  if (!path_.blocks.available()) {
    COVER(path_.context.events, bins::kWait, "block_for_cts");
    return false;
  }
  Header cts = peer_->route.header(Opcode::kLongCts);
  cts.set<field::ReceiveToken>(Token::of(*this))
      .set<field::MessageLength>(target_.size())
      .set<field::SendToken>(send_token_);
  peer_->queue(path_.blocks.take(cts));
  awaits_long_data_ = true;
  count_arrived(0);
  return true;
}

// One flow carries all of it, so each packet starts where the last one ended.
bool ReceiveRequest::on_long_data(const ReceivedPacket& packet) {
  const std::uint32_t offset = packet.header.get<field::Offset>();
  const std::uint32_t head_bytes = offset < kDwordBytes ? offset : 0;  // MQ-18
  if (!awaits_long_data_ || offset - head_bytes != arrived_bytes_ ||
      offset + packet.payload.size() > target_.size()) {
    return false;
  }
  path_.context.copy(inline_bytes(packet.header, field::kLongDataHead, head_bytes), target_);
  path_.context.copy(packet.payload, target_, offset);
  count_arrived(head_bytes + static_cast<std::uint32_t>(packet.payload.size()));
  return true;
}

void ReceiveRequest::count_arrived(std::uint32_t length_bytes) {
  arrived_bytes_ += length_bytes;
  if (arrived_bytes_ == target_.size()) complete();
}

void ReceiveRequest::complete() {
  if (!segments_.empty()) {
    scatter(target_, segments_);
    COVER(path_.context.events, bins::kQueue, "scattered");
    path_.context.driver.spend(Work::kCopy, target_.size());
  }
  finish(target_.size() < message_bytes_ ? Status::kTruncated : Status::kOk, target_.size());
}

void ReceiveRequest::finish(Status status, std::size_t stored_bytes) {
  path_.context.completions.push({.id = id(),
                                  .status = status,
                                  .peer = peer_ != nullptr ? peer_->route.id() : kAnyPeer,
                                  .tag = tag_,
                                  .length_bytes = stored_bytes,
                                  .message_bytes = message_bytes_});
  home_.release(*this);
}

}  // namespace hfisim::psm
