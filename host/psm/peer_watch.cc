#include "hfisim/host/psm/peer_watch.h"

#include <map>
#include <utility>

namespace hfisim::psm {
namespace {

// How long a peer may be silent, in longest ACK timeouts. By then a live sender has probed, even
// for the longest block (ERR-2).
constexpr std::uint32_t kSilenceTimeouts = 16;

constexpr EventKind kSilent{
    "peer_silent", "has heard nothing from node {0}, for which it waits, and sends ERR_CHK"};

}  // namespace

PeerWatch::PeerWatch(Context& context, const Sender& sender, const Receiver& receiver,
                     const ExpectedReceiver& expected, bool watches_all)
    : context_(context),
      sender_(sender),
      receiver_(receiver),
      expected_(expected),
      watches_all_(watches_all),
      timer_(context.timers, [this] { look(); }) {}

void PeerWatch::update() {
  // An operation begins to wait on its peer only as some packet is accepted or acknowledged.
  const bool advanced = std::exchange(advances_seen_, context_.advances) != context_.advances;
  const bool has_operations = sender_.requests() > 0 || receiver_.requests() > 0;
  if (expected_.open_windows() == 0 && !(watches_all_ && has_operations)) {
    timer_.cancel();
  } else if (advanced && !timer_.armed()) {
    look_again_later();
  }
}

void PeerWatch::look() {
  std::map<std::uint32_t, Peer*> by_slot;
  const auto note = [&by_slot](Peer& peer) { by_slot[peer.route.slot()] = &peer; };
  expected_.for_each_sender(note);
  if (watches_all_) {
    sender_.for_each_awaited_peer(note);
    receiver_.for_each_awaited_peer(note);
  }
  for (const auto& [slot, peer] : by_slot) {
    if (std::exchange(peer->heard_at_last_look, peer->packets_heard) == peer->packets_heard &&
        peer->sending[context_.message_flow].check_peer()) {
      context_.events.record(kSilent, {peer->route.id()});
    }
  }
  if (!by_slot.empty()) look_again_later();
}

void PeerWatch::look_again_later() {
  timer_.arm(context_.after(context_.config.max_ack_timeout, kSilenceTimeouts));
}

}  // namespace hfisim::psm
