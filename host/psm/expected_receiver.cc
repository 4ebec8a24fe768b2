#include "hfisim/host/psm/expected_receiver.h"

#include <algorithm>

#include <fmt/core.h>

#include "hfisim/host/psm/bins.h"

namespace hfisim::psm {
namespace {

// Fewer bytes might hold no aligned dword.
constexpr std::size_t kSmallestMessageBytes = 8;
constexpr Duration kFirstRetry = std::chrono::microseconds{16};
constexpr Duration kLongestRetry = std::chrono::microseconds{1024};

}  // namespace

ExpectedReceiver::ExpectedReceiver(SendPath& path)
    : path_(path),
      context_(path.context),
      retry_timer_(context_.timers, [this] { grant_more(); }),
      retry_after_(kFirstRetry) {}

bool ExpectedReceiver::takes(std::size_t accepted_bytes) const {
  return context_.config.expected_tid && context_.driver.info().expected_entries > 0 &&
         accepted_bytes > context_.config.eager_limit_bytes &&
         accepted_bytes >= kSmallestMessageBytes;
}

void ExpectedReceiver::start(ReceiveRequest& request, std::uint32_t send_token) {
  for (auto flow = static_cast<std::uint32_t>(windows_.size()); flow < tidflow::kFlows; ++flow) {
    windows_.push_back(std::make_unique<ReceiveWindow>(path_, flow));
  }
  request.granting.send_token = send_token;
  waiting_.push_back(request.granting.link);
  grant_more();
}

void ExpectedReceiver::grant_more() {
  if (next_in_line() != nullptr) path_.blocks.request(*this, context_.counters.scb_exp_unavail_cnt);
}

ReceiveRequest* ExpectedReceiver::next_in_line() const {
  for (ReceiveRequest& request : waiting_) {
    if (!context_.config.one_window_per_peer || request.peer()->granted_windows == 0) {
      return &request;
    }
  }
  return nullptr;
}

bool ExpectedReceiver::queue_blocks() {
  retry_timer_.cancel();
  while (ReceiveRequest* request = next_in_line()) {
    if (!path_.blocks.available()) {
      COVER(context_.events, bins::kWait, "block_for_grant");
      return false;
    }
    if (!grant_window(*request)) {
      ++context_.counters.tid_grant_waits;
      if (open_windows_ == 0 || context_.driver.info().subcontexts > 1) {
        retry_timer_.arm(context_.now + retry_after_);
        retry_after_ = std::min(2 * retry_after_, kLongestRetry);
      }
      break;
    }
    retry_after_ = kFirstRetry;
  }
  return true;
}

bool ExpectedReceiver::grant_window(ReceiveRequest& request) {
  const std::optional<std::uint32_t> flow =
      open_windows_ == context_.config.tidflows ? std::nullopt : context_.driver.tidflows().claim();
  COVER(context_.events, bins::kWait, {{!flow, "tidflow"}});
  if (!flow) return false;
  Peer& peer = *request.peer();
  const Bytes target = request.target();
  Grant grant = Grant::plan(target, request.granting.granted_bytes, peer.route.window_bytes());
  std::uint8_t* payload = &target[grant.message_offset_bytes + grant.head_bytes];
  tidinfo_.resize(peer.route.window_entries());
  const TidUpdate update = context_.driver.register_pages(
      {payload - grant.entry_offset_bytes, grant.page_span_bytes()}, tidinfo_);
  if (update.tids == 0) {
    COVER(context_.events, bins::kWait, "tid_entries");
    context_.driver.tidflows().release(*flow);
    return false;
  }
  const std::uint32_t planned_bytes = grant.length_bytes;
  grant.shrink_to(update.length_bytes);
  const auto tidinfo = std::span(tidinfo_).first(update.tids);

  ReceiveWindow& window = *windows_[*flow];
  window.open(request, grant, tidinfo);
  ++open_windows_;
  ++peer.granted_windows;
  request.granting.granted_bytes += grant.length_bytes;
  COVER(context_.events, bins::kGrant,
        {{grant.length_bytes == target.size(), "only"},
         {grant.message_offset_bytes == 0, "first"},
         {request.granting.granted_bytes == target.size(), "last"},
         "middle"},
        {{grant.length_bytes < planned_bytes, "shrunk"},
         {update.tids == 1, "one_entry"},
         "several_entries"});
  if (request.granting.granted_bytes == target.size()) {
    request.granting.link.unlink();
  } else if (context_.config.interleave_grants) {  // TID-36
    waiting_.push_back(request.granting.link);
  }

  Block& block = path_.blocks.take(peer.route.header(Opcode::kLongCts));
  block.storage = context_.buffers.take(Grant::kFixedBytes + tidinfo.size_bytes());
  block.payload = grant.encode(tidinfo, block.storage.bytes());
  block.header.set<field::WindowPsn>(window.expected().word())
      .set<field::MessageLength>(target.size())
      .set<field::SendToken>(request.granting.send_token)
      .set_payload_bytes(static_cast<std::uint32_t>(block.payload.size()));
  FirstDescriptor::set(block.header, window.id());
  ++context_.counters.tids_grant_send;
  peer.queue(block);
  return true;
}

void ExpectedReceiver::close(ReceiveWindow& window) {
  --window.request()->peer()->granted_windows;
  window.close();
  --open_windows_;
}

void ExpectedReceiver::abandon(const Peer& peer) {
  for (ReceiveRequest& request : waiting_) {
    if (request.peer() == &peer) request.granting.link.unlink();
  }
  for (const std::unique_ptr<ReceiveWindow>& window : windows_) {
    if (window->request() != nullptr && window->request()->peer() == &peer) close(*window);
  }
  if (waiting_.empty()) retry_timer_.cancel();
  grant_more();
}

ReceiveWindow* ExpectedReceiver::find(Handle id, const Peer* peer) const {
  if (id.index >= windows_.size()) return nullptr;
  ReceiveWindow& window = *windows_[id.index];
  const bool fits = window.request() != nullptr && window.id() == id &&
                    (peer == nullptr || window.request()->peer() == peer);
  return fits ? &window : nullptr;
}

ReceiveWindow* ExpectedReceiver::window_of(const Header& exptid, const Peer* peer) const {
  return find({exptid.get<bth::Flow>(), exptid.get<field::RdGenc>()}, peer);
}

void ExpectedReceiver::on_packet(const Peer& peer, const ReceivedPacket& packet,
                                 Placement placement) {
  if (placement == Placement::kDiverted) ++context_.counters.diverted_packets;
  ReceiveWindow* window = window_of(packet.header, &peer);
  COVER(context_.events, bins::kWindowCase, {{window == nullptr, "late_packet"}});
  if (window == nullptr || !window->on_packet(packet, placement)) return;
  ReceiveRequest& request = *window->request();
  close(*window);
  request.count_arrived(window->length_bytes());
  grant_more();
}

void ExpectedReceiver::on_payload_lost(const Peer* peer, const Header& header) {
  if (ReceiveWindow* window = window_of(header, peer)) {
    window->on_payload_lost(header, peer != nullptr);
  } else {
    COVER(context_.events, bins::kPayloadLost, peer != nullptr, "no_window");
  }
}

// TID-23.
void ExpectedReceiver::on_generation_error(const Header& header) {
  if (window_of(header, nullptr) != nullptr) ++context_.counters.window_generation_errors;
}

// A window that has finished says nothing: its completion is on its way.
void ExpectedReceiver::on_probe(const Peer& peer, const Header& header) {
  if (ReceiveWindow* window = find(FirstDescriptor::get(header), &peer)) {
    window->on_probe(header);
  } else {
    COVER(context_.events, bins::kWindowProbe, "finished", context_.driver.info().subcontexts > 1);
  }
}

std::size_t ExpectedReceiver::entries() const {
  std::size_t total = 0;
  for (const std::unique_ptr<ReceiveWindow>& window : windows_) total += window->entries();
  return total;
}

void ExpectedReceiver::list_awaited(std::vector<std::string>& lines) const {
  for (const std::unique_ptr<ReceiveWindow>& window : windows_) {
    if (window->request() == nullptr) continue;
    lines.push_back(fmt::format("EXPTID from node {} on tidflow {} (generation {}, sequence {} on)",
                                window->request()->peer()->route.id(), window->id().index,
                                window->expected().generation,
                                window->expected().sequence.value()));
  }
  if (next_in_line() != nullptr) {
    lines.emplace_back("a free tidflow and TID entries, to grant a window");
  }
}

}  // namespace hfisim::psm
