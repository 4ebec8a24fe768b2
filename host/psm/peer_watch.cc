#include "hfisim/host/psm/peer_watch.h"

#include <map>
#include <utility>

namespace hfisim::psm {

PeerWatch::PeerWatch(Context& context, const Sender& sender, const Receiver& receiver)
    : context_(context),
      sender_(sender),
      receiver_(receiver),
      timer_(context.timers, [this] { look(); }) {}

void PeerWatch::update() {
  // An operation begins to wait on its peer only as some packet is accepted or acknowledged.
  const bool advanced = std::exchange(advances_seen_, context_.advances) != context_.advances;
  if (sender_.requests() == 0 && receiver_.requests() == 0) {
    timer_.cancel();
  } else if (advanced && !timer_.armed()) {
    look_again_later();
  }
}

void PeerWatch::look() {
  std::map<std::uint32_t, Peer*> by_slot;
  const auto note = [&by_slot](Peer& peer) { by_slot[peer.route.slot()] = &peer; };
  sender_.for_each_awaited_peer(note);
  receiver_.for_each_awaited_peer(note);
  for (const auto& [slot, peer] : by_slot) {
    if (std::exchange(peer->heard_at_last_look, peer->packets_heard) == peer->packets_heard) {
      peer->sending[kMessageFlow].check_peer();
    }
  }
  if (!by_slot.empty()) look_again_later();
}

void PeerWatch::look_again_later() {
  timer_.arm(context_.after(context_.config.max_ack_timeout, kSilenceTimeouts));
}

}  // namespace hfisim::psm
