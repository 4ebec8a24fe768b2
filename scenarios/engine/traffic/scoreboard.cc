#include "hfisim/scenarios/engine/traffic/scoreboard.h"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "hfisim/base/errors.h"

namespace hfisim {
namespace {

constexpr std::uint64_t kSendAlignments = 64;

[[noreturn]] void object(const char* check, const Stream& stream, MessageId message,
                         std::string_view cause) {
  throw CheckFailure(check, fmt::format("{}: {}", stream.describe(message.index), cause));
}

void check_status(const Stream& stream, MessageId message, std::string_view side, Status got,
                  Status wanted) {
  if (got == wanted) return;
  object(
      "status", stream, message,
      fmt::format("the {} ended as {}, but {} was expected", side, name_of(got), name_of(wanted)));
}

}  // namespace

Scoreboard::Scoreboard(const std::vector<Stream>& streams, std::uint64_t seed)
    : streams_(streams), seed_(seed), senders_(streams.size()), receivers_(streams.size()) {}

Pattern Scoreboard::pattern_of(MessageId message) const {
  return {seed_, streams_[message.stream].first_serial + message.index};
}

Scoreboard::Posted& Scoreboard::begin(StreamId stream_id, bool is_send) {
  if (free_slots_.empty()) {
    free_slots_.push_back(static_cast<std::uint32_t>(slots_.size()));
    slots_.emplace_back();
  }
  const std::uint32_t slot = free_slots_.back();
  free_slots_.pop_back();
  serial_ = std::max(serial_ + 1, 1U);

  const Stream& stream = streams_[stream_id];
  Side& side = (is_send ? senders_ : receivers_)[stream_id];
  Posted& posted = slots_[slot];
  posted = {serial_ * kFirstId + slot, {stream_id, side.begun++}, is_send};
  if (side.idle.empty()) {
    RandomStream random(seed_, is_send ? "send buffer" : "receive buffer",
                        stream.first_serial + posted.message.index);
    const std::size_t offset =
        is_send ? random.below(kSendAlignments) : stream.entry.recv_offset_bytes;
    posted.buffer = std::make_unique<GuardedBuffer>(
        is_send ? stream.entry.size_bytes : stream.recv_size_bytes(), offset, stream.entry.segments,
        random);
  } else {
    posted.buffer = std::move(side.idle.back());
    side.idle.pop_back();
  }
  return posted;
}

Send Scoreboard::begin_send(StreamId stream) {
  const Posted& send = begin(stream, true);
  send.buffer->write(pattern_of(send.message));
  if (!streams_[stream].is_exclusive) shared_sends_.push_back(send.message);
  return {send.id, streams_[stream].dst, send.buffer->const_segments()};
}

Receive Scoreboard::begin_receive(StreamId stream) {
  Posted& receive = begin(stream, false);
  if (!streams_[stream].is_exclusive) {
    receive.shared_position = shared_receives_.size();
    shared_receives_.push_back({receive.message});
  }
  return {receive.id, streams_[stream].wanted_src.value_or(kAnyPeer), receive.buffer->segments()};
}

Scoreboard::Finished Scoreboard::finish(NodeId node, const Completion& completion) {
  const auto slot = static_cast<std::uint32_t>(completion.id % kFirstId);
  Posted* posted = slot < slots_.size() ? &slots_[slot] : nullptr;
  if (posted == nullptr || posted->id != completion.id ||
      node != (posted->is_send ? streams_[posted->message.stream].src
                               : streams_[posted->message.stream].dst)) {
    throw CheckFailure("completion",
                       fmt::format("node {} completed an operation twice, or one that it never "
                                   "posted (peer {}, tag {}, {} bytes)",
                                   node, completion.peer, completion.tag, completion.length_bytes));
  }
  if (posted->is_send) {
    finish_send(*posted, completion);
  } else {
    finish_receive(*posted, completion);
  }
  posted->id = 0;
  free_slots_.push_back(slot);
  return {posted->message, posted->is_send};
}

void Scoreboard::finish_send(Posted& send, const Completion& completion) {
  const Stream& stream = streams_[send.message.stream];
  check_status(stream, send.message, "send", completion.status,
               stream.expects_unreachable() ? Status::kUnreachable : Status::kOk);
  if (completion.status == Status::kOk && completion.length_bytes != stream.entry.size_bytes) {
    object("length", stream, send.message,
           fmt::format("the send reports {} bytes, not {}", completion.length_bytes,
                       stream.entry.size_bytes));
  }
  // The bytes change at once, so a stack that completes a send while it may still read them sends
  // wrong data. The next message does that if it is about to take the buffer.
  Side& side = senders_[send.message.stream];
  if (stream.role != Role::kOneWay || side.begun + side.idle.size() >= stream.entry.count) {
    send.buffer->poison(stream.entry.size_bytes);
  }
  side.idle.push_back(std::move(send.buffer));
}

void Scoreboard::finish_receive(Posted& receive, const Completion& completion) {
  const Stream& stream = streams_[receive.message.stream];
  if (completion.status == Status::kUnreachable && stream.expects_unreachable()) {
    // Any part of the message may have arrived.
    receive.buffer->poison(stream.recv_size_bytes());
    receivers_[receive.message.stream].idle.push_back(std::move(receive.buffer));
    return;
  }
  if (completion.status != Status::kTruncated) {
    check_status(stream, receive.message, "receive", completion.status, Status::kOk);
  }
  if (stream.is_exclusive) {
    judge_receive(receive.message, receive.message, completion, std::move(receive.buffer));
  } else {
    shared_receives_[receive.shared_position] = {
        receive.message, completion, receive.buffer->fingerprint(), std::move(receive.buffer)};
  }
}

void Scoreboard::judge_receive(MessageId receive, MessageId due, const Completion& completion,
                               BufferPtr buffer) {
  const Stream& stream = streams_[receive.stream];
  const Stream& sender = streams_[due.stream];
  if (completion.peer != sender.src || completion.tag != sender.tag) {
    object("matching", stream, receive,
           fmt::format("the receive reports tag {} from node {}, but was due {}, with tag {}",
                       completion.tag, completion.peer, sender.describe(due.index), sender.tag));
  }

  const std::uint64_t size = sender.entry.size_bytes;
  const std::uint64_t length = std::min(size, stream.recv_size_bytes());
  const Status fitting = length < size ? Status::kTruncated : Status::kOk;
  check_status(stream, receive, "receive", completion.status, fitting);
  if (stream.entry.status && !stream.expects_unreachable()) {
    check_status(stream, receive, "receive", completion.status, *stream.entry.status);
  }
  if (completion.length_bytes != length || completion.message_bytes != size) {
    object("length", stream, receive,
           fmt::format("the receive reports {} bytes of {}, but {} of {} were due",
                       completion.length_bytes, completion.message_bytes, length, size));
  }

  if (const auto wrong = buffer->find_wrong_data(pattern_of(due), length)) {
    object("data", sender, due, fmt::format("the received data is corrupt: {}", *wrong));
  }
  if (const auto stray = buffer->find_stray_write(length)) {
    object("guard", stream, receive, fmt::format("{}, outside the message", *stray));
  }
  bytes_verified_ += length;
  buffer->poison(length);
  receivers_[receive.stream].idle.push_back(std::move(buffer));
}

void Scoreboard::judge_shared_receives() {
  MatchOrder order(streams_, std::exchange(shared_sends_, {}));
  std::vector<bool> has_open_receive;
  for (SharedReceive& receive : shared_receives_) {
    const Stream& stream = streams_[receive.message.stream];
    has_open_receive.resize(std::max<std::size_t>(has_open_receive.size(), stream.dst + 1));
    if (!receive.completion) {
      // It may hold any message, so nothing after it can be judged. The run then fails as stalled.
      if (!stream.expects_unreachable()) has_open_receive[stream.dst] = true;
      continue;
    }
    if (has_open_receive[stream.dst] || !receive.buffer) continue;
    if (receive.buffer->fingerprint() != receive.fingerprint) {
      object("guard", stream, receive.message,
             "its buffer changed after the receive had completed");
    }
    const std::optional<MessageId> due = order.claim(stream, receive.completion->peer);
    if (!due) {
      object("matching", stream, receive.message,
             fmt::format("the receive reports tag {} from node {}, which had no such message left",
                         receive.completion->tag, receive.completion->peer));
    }
    judge_receive(receive.message, *due, *receive.completion, std::move(receive.buffer));
  }
}

void Scoreboard::check_idle_buffers() const {
  for (const Posted& open : slots_) {
    if (open.id == 0 || open.is_send) continue;
    const Stream& stream = streams_[open.message.stream];
    if (const auto stray = open.buffer->find_stray_write(stream.recv_size_bytes())) {
      object("guard", stream, open.message, fmt::format("{}, outside the buffer", *stray));
    }
  }
  for (std::size_t index = 0; index < streams_.size(); ++index) {
    for (const BufferPtr& buffer : receivers_[index].idle) {
      if (const auto stray = buffer->find_stray_write(0)) {
        throw CheckFailure("guard", fmt::format("traffic[{}]: {}, after its receive had completed",
                                                streams_[index].entry_index, *stray));
      }
    }
  }
}

std::vector<std::string> Scoreboard::awaited(NodeId node) const {
  struct Open {
    std::uint64_t first = ~std::uint64_t{0};
    std::uint64_t count = 0;
  };
  std::map<std::pair<StreamId, bool>, Open> by_side;
  for (const Posted& posted : slots_) {
    const Stream& stream = streams_[posted.message.stream];
    if (posted.id == 0 || node != (posted.is_send ? stream.src : stream.dst)) continue;
    Open& open = by_side[{posted.message.stream, posted.is_send}];
    open = {std::min(open.first, posted.message.index), open.count + 1};
  }
  std::vector<std::string> lines;
  lines.reserve(by_side.size());
  for (const auto& [side, open] : by_side) {
    lines.push_back(
        fmt::format("the {} of {}{}", side.second ? "send" : "receive",
                    streams_[side.first].describe(open.first),
                    open.count > 1 ? fmt::format(", and {} more", open.count - 1) : ""));
  }
  return lines;
}

}  // namespace hfisim
