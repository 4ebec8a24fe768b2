#include "hfisim/host/psm/expected_receiver.h"

#include <fmt/core.h>

namespace hfisim::psm {
namespace {

// Fewer bytes might hold no aligned dword.
constexpr std::size_t kSmallestMessageBytes = 8;
constexpr Duration kRetryInterval = std::chrono::milliseconds{1};

constexpr EventKind kSenderSilent{
    "sender_silent", "has heard nothing from node {0}, whose window is open, and sends ERR_CHK"};

}  // namespace

ExpectedReceiver::ExpectedReceiver(SendPath& path)
    : path_(path),
      context_(path.context),
      retry_timer_(context_.timers, [this] { grant_more(); }),
      silence_timer_(context_.timers, [this] { check_silent_senders(); }) {}

bool ExpectedReceiver::takes(std::size_t accepted_bytes) const {
  return context_.config.expected_tid && context_.driver.info().expected_entries > 0 &&
         accepted_bytes > context_.config.eager_limit_bytes &&
         accepted_bytes >= kSmallestMessageBytes;
}

void ExpectedReceiver::start(ReceiveRequest& request, std::uint32_t send_token) {
  if (windows_.empty()) {
    // The table keeps its contents from one job to the next.
    for (std::uint32_t flow = 0; flow < tidflow::kFlows; ++flow) {
      windows_.push_back(std::make_unique<ReceiveWindow>(path_, flow));
      free_.insert(free_.begin(), windows_.back().get());
      context_.driver.write_tidflow(flow, tidflow::kParked);
    }
  }
  request.granting.send_token = send_token;
  waiting_.push_back(request.granting.link);
  grant_more();
}

void ExpectedReceiver::grant_more() {
  if (!waiting_.empty()) path_.blocks.request(*this, context_.counters.scb_exp_unavail_cnt);
}

bool ExpectedReceiver::queue_blocks() {
  retry_timer_.cancel();
  while (ReceiveRequest* request = waiting_.front()) {
    if (!path_.blocks.available()) return false;
    if (!grant_window(*request)) {
      ++context_.counters.tid_grant_waits;
      if (open_windows() == 0) retry_timer_.arm(context_.now + kRetryInterval);
      break;
    }
  }
  return true;
}

bool ExpectedReceiver::grant_window(ReceiveRequest& request) {
  if (free_.empty()) return false;
  Peer& peer = *request.peer();
  const Bytes target = request.target();
  Grant grant = Grant::plan(target, request.granting.granted_bytes, peer.route.window_bytes());
  std::uint8_t* payload = &target[grant.message_offset_bytes + grant.head_bytes];
  tidinfo_.resize(peer.route.window_entries());
  const TidUpdate update = context_.driver.register_pages(
      {payload - grant.entry_offset_bytes, grant.page_span_bytes()}, tidinfo_);
  if (update.tids == 0) return false;
  grant.shrink_to(update.length_bytes);
  const auto tidinfo = std::span(tidinfo_).first(update.tids);

  ReceiveWindow& window = *free_.back();
  free_.pop_back();
  window.open(request, grant, tidinfo);
  if (!silence_timer_.armed()) watch_senders();
  request.granting.granted_bytes += grant.length_bytes;
  if (request.granting.granted_bytes == target.size()) request.granting.link.unlink();

  Block& block = path_.blocks.take(peer.route.header(Opcode::kLongCts, kMessageFlow));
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
  window.close();
  free_.push_back(&window);
  if (open_windows() == 0) silence_timer_.cancel();
}

void ExpectedReceiver::watch_senders() {
  silence_timer_.arm(context_.after(context_.config.max_ack_timeout, kSilenceTimeouts));
}

// ERR-10: a dead sender must not keep the tidflows and TIDs that all peers share.
void ExpectedReceiver::check_silent_senders() {
  for (const std::unique_ptr<ReceiveWindow>& window : windows_) {
    if (window->request() == nullptr || window->heard_from_sender()) continue;
    Peer& peer = *window->request()->peer();
    if (peer.sending[kMessageFlow].check_peer()) {
      context_.events.record(kSenderSilent, {peer.route.id()});
    }
  }
  watch_senders();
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
  if (window == nullptr || !window->on_packet(packet, placement)) return;
  ReceiveRequest& request = *window->request();
  close(*window);
  request.count_arrived(window->length_bytes());
  grant_more();
}

void ExpectedReceiver::on_payload_lost(const Peer* peer, const Header& header) {
  if (ReceiveWindow* window = window_of(header, peer)) {
    window->on_payload_lost(header, peer != nullptr);
  }
}

// TID-23.
void ExpectedReceiver::on_generation_error(const Header& header) {
  if (window_of(header, nullptr) != nullptr) ++context_.counters.window_generation_errors;
}

// A window that has finished says nothing: its completion is on its way.
void ExpectedReceiver::on_probe(const Peer& peer, const Header& header) {
  if (ReceiveWindow* window = find(FirstDescriptor::get(header), &peer)) window->on_probe(header);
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
  if (!waiting_.empty()) lines.emplace_back("a free tidflow and TID entries, to grant a window");
}

}  // namespace hfisim::psm
