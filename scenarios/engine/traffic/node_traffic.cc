#include "hfisim/scenarios/engine/traffic/node_traffic.h"

#include <algorithm>

namespace hfisim {

NodeTraffic::NodeTraffic(const std::vector<Stream>& streams, Scoreboard& scoreboard)
    : streams_(streams), scoreboard_(scoreboard) {}

void NodeTraffic::add(StreamId stream_id, bool is_send) {
  const Stream& stream = streams_[stream_id];
  // A pong's send waits for its ping instead, and its receive belongs to the node that starts.
  const bool is_initiator = is_send != (stream.role == Role::kPong);
  const Duration start = is_initiator ? stream.entry.at : stream.entry.recv_at;
  by_stream_[{stream_id, is_send}] = &sides_.emplace_back(Side{stream_id, is_send, start});
  if (is_send || !stream.expects_unreachable()) required_ += stream.entry.count;
}

void NodeTraffic::start(Instant now) {
  origin_ = now;
  for (Side& side : sides_) unstarted_.push_back(&side);
  std::ranges::stable_sort(unstarted_, {}, &Side::start);
  std::ranges::reverse(unstarted_);
}

void NodeTraffic::make_ready(Side& side) {
  if (side.is_ready || !side.started) return;
  side.is_ready = true;
  ready_.push_back(&side);
}

std::uint64_t NodeTraffic::allowance(const Side& own) {
  const Stream& stream = streams_[own.stream];
  if (!own.is_send) return own.finished + stream.receive_horizon();
  const std::uint64_t in_flight_limit = own.finished + stream.entry.outstanding;
  switch (stream.role) {
    case Role::kPing:
      return std::min(in_flight_limit, side(own.stream + 1, false).finished + 1);
    case Role::kPong:
      return std::min(in_flight_limit, side(own.stream - 1, false).finished);
    default:
      return in_flight_limit;
  }
}

void NodeTraffic::post(const Side& side, Endpoint& endpoint, Instant now) {
  const Stream& stream = streams_[side.stream];
  TaggedMessages* const tagged = endpoint.tagged();
  if (side.is_send) {
    const Send send = scoreboard_.begin_send(side.stream);
    if (tagged == nullptr) return endpoint.send(send, now);
    tagged->send_tagged(send, stream.tag,
                        stream.entry.sync ? SendMode::kSynchronous : SendMode::kStandard, now);
  } else {
    const Receive receive = scoreboard_.begin_receive(side.stream);
    if (tagged == nullptr) return endpoint.receive(receive, now);
    tagged->receive_tagged(
        receive, stream.wanted_tag ? TagFilter{*stream.wanted_tag} : TagFilter{.mask = 0}, now);
  }
}

void NodeTraffic::post_due(Endpoint& endpoint, Instant now) {
  while (!unstarted_.empty() && origin_ + unstarted_.back()->start <= now) {
    unstarted_.back()->started = true;
    make_ready(*unstarted_.back());
    unstarted_.pop_back();
  }
  for (Side* side : ready_) {
    side->is_ready = false;
    const std::uint64_t limit = std::min(allowance(*side), streams_[side->stream].entry.count);
    for (; side->posted < limit; ++side->posted) post(*side, endpoint, now);
  }
  ready_.clear();
}

void NodeTraffic::on_finished(const Scoreboard::Finished& operation) {
  const StreamId id = operation.message.stream;
  const Stream& stream = streams_[id];
  Side& own = side(id, operation.is_send);
  ++own.finished;
  if (operation.is_send || !stream.expects_unreachable()) --required_;
  if (!operation.is_send && stream.role != Role::kOneWay) {
    make_ready(side(stream.role == Role::kPing ? id + 1 : id - 1, true));
  }
  if (own.posted < stream.entry.count) make_ready(own);
}

Deadline NodeTraffic::deadline() const {
  if (!ready_.empty()) return origin_;
  if (unstarted_.empty()) return std::nullopt;
  return origin_ + unstarted_.back()->start;
}

}  // namespace hfisim
