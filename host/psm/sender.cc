#include "hfisim/host/psm/sender.h"

#include <set>
#include <utility>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/host/psm/bins.h"

namespace hfisim::psm {

void Sender::post(Peer& peer, const Send& send, std::uint64_t tag, SendMode mode) {
  if (requests_.in_use() > Token::Index::kMax) {
    throw InputError("outstanding: PSM can have at most 16777216 sends in progress");
  }
  requests_.make(path_, requests_, peer, send, tag, mode).start();
}

Verdict Sender::on_cts(Peer& peer, const ReceivedPacket& packet) {
  const Header& header = packet.header;
  SendRequest* request = Token::find(requests_, header.get<field::SendToken>());
  if (request == nullptr || &request->peer() != &peer) return Verdict::kMalformed;
  const bool accepted = packet.payload.empty()
                            ? request->on_plain_cts(header.get<field::MessageLength>(),
                                                    header.get<field::ReceiveToken>())
                            : accept_grant(*request, packet);
  return accepted ? Verdict::kAccepted : Verdict::kMalformed;
}

bool Sender::accept_grant(SendRequest& request, const ReceivedPacket& packet) {
  if (FirstDescriptor::get(packet.header).index >= tidflow::kFlows) return false;
  TidList tidinfo(&context_.memory);
  const std::optional<Grant> grant = Grant::decode(packet.payload, tidinfo);
  if (!grant) return false;
  const std::optional<ConstBytes> data =
      request.open_window(packet.header.get<field::MessageLength>(), *grant);
  if (!data) return false;

  ++context_.counters.tids_grant_recv;
  WindowListener& listener = *this;
  unstarted_.push_back(
      windows_.make(path_, listener, request, packet.header, *grant, std::move(tidinfo), *data)
          .link);
  start_windows();
  if (!unstarted_.empty()) {
    ++context_.counters.send_descriptor_waits;
    COVER(context_.events, bins::kWait, "send_descriptor");
  }
  return true;
}

void Sender::start_windows() {
  while (!unstarted_.empty() && started_ < context_.config.send_descriptors) {
    SendWindow& window = *unstarted_.front();
    window.link.unlink();
    ++started_;
    window.start();
  }
}

SendWindow* Sender::window_named(const Peer& peer, const Header& header) const {
  SendWindow* window = windows_.find(FirstDescriptor::get(header));
  return window != nullptr && window->flow() != nullptr && &window->request().peer() == &peer
             ? window
             : nullptr;
}

// TID-30.
void Sender::on_completion(const Peer& peer, const Header& header) {
  SendWindow* window = window_named(peer, header);
  if (window == nullptr || !window->all_sent()) {
    COVER(context_.events, bins::kWindowCase, "bad_completion");
    ++context_.counters.malformed_packets;
    return;
  }
  window->end();
}

// An answer for a window that has ended is merely late.
void Sender::on_tidflow_answer(const Peer& peer, const Header& header, bool becn) {
  SendWindow* window = window_named(peer, header);
  COVER(context_.events, bins::kWindowCase, {{window == nullptr, "late_answer"}});
  if (window == nullptr) return;
  if (opcode_of(header) == Opcode::kAck) {
    window->flow()->on_ack(header.get<field::Ack>(), becn);
  } else {
    window->flow()->on_nak(header.get<field::Ack>(), header.get<field::RestartPsn>(), becn);
  }
}

void Sender::on_window_closed(SendWindow& window) {
  SendRequest& request = window.request();
  if (window.started()) --started_;
  COVER(context_.events, bins::kWrap, {{window.handle().reuse == ~0U, "send_genc"}});
  windows_.release(window);
  request.on_window_closed();
  start_windows();
}

void Sender::fail(const Peer& peer) {
  if (peer.open_sends == 0) return;
  requests_.for_each([&](SendRequest& request) {
    if (&request.peer() == &peer) request.fail();
  });
  // Those that have not started go first, or the end of the others would start them.
  for (SendWindow& window : unstarted_) {
    if (&window.request().peer() == &peer) window.end();
  }
  windows_.for_each([&](SendWindow& window) {
    if (&window.request().peer() == &peer) window.end();
  });
}

void Sender::list_awaited(std::vector<std::string>& lines) const {
  windows_.for_each([&](const SendWindow& window) {
    lines.push_back(fmt::format("node {} to complete the window on tidflow {}",
                                window.request().peer().route.id(), window.tidflow()));
  });
  std::set<PeerId> peers;
  requests_.for_each([&](const SendRequest& request) {
    if (request.awaits_cts()) peers.insert(request.peer().route.id());
  });
  for (const PeerId peer : peers) lines.push_back(fmt::format("a CTS from node {}", peer));
}

}  // namespace hfisim::psm
