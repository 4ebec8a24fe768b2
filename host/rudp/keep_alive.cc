#include "hfisim/host/rudp/keep_alive.h"

#include <algorithm>
#include <array>
#include <utility>

#include "hfisim/host/rudp/bins.h"

namespace hfisim::rudp {
namespace {

constexpr std::uint32_t kLongestRestTimeouts = 64;

constexpr EventKind kSilent{"rudp_silent", "gives up on node {0} after {1} unanswered keep-alives"};

}  // namespace

KeepAlive::KeepAlive(Context& context, Transmitter& transmitter, const Route& route,
                     const SendFlow& sending, std::function<bool()> is_needed,
                     std::function<void()> on_give_up)
    : context_(context),
      transmitter_(transmitter),
      route_(route),
      sending_(sending),
      is_needed_(std::move(is_needed)),
      on_give_up_(std::move(on_give_up)),
      timer_(context.timers, [this] { look(); }) {}

void KeepAlive::start() {
  if (!context_.watches_idle_peers || timer_.armed()) return;
  unanswered_ = 0;
  heard_ = false;
  rest_timeouts_ = 1;
  look_again_after(1);
}

void KeepAlive::stop() {
  timer_.cancel();
  due_ = false;
}

void KeepAlive::look() {
  if (!is_needed_()) return stop();
  if (std::exchange(heard_, false)) {
    if (std::exchange(unanswered_, 0) > 0) {
      COVER(context_.events, bins::kKeepAlive, "answered");
      rest_timeouts_ = std::min(2 * rest_timeouts_, kLongestRestTimeouts);
    }
    return look_again_after(rest_timeouts_);
  }
  if (sending_.idle()) {  // else the send's own retries decide
    COVER(context_.events, bins::kKeepAlive,
          {{unanswered_ == context_.config.retry_limit, "gives_up"},
           {unanswered_ == 0, "sent"},
           "repeated"});
    if (unanswered_++ == context_.config.retry_limit) {
      context_.events.record(kSilent, {route_.peer, context_.config.retry_limit});
      return on_give_up_();
    }
    due_ = true;
    transmitter_.schedule_data(*this);
  }
  look_again_after(1);
}

void KeepAlive::look_again_after(std::uint32_t timeouts) {
  timer_.arm(context_.after(timeouts * context_.config.max_retransmit_timeout));
}

bool KeepAlive::send_packet() {
  std::array<std::uint8_t, kPacketHeaderBytes> packet;
  PacketHeader{Opcode::kFirst, route_.src_peer_id, sending_.last_acknowledged()}.write(
      packet.data());
  if (!transmitter_.send(route_.peer, packet)) return false;
  due_ = false;
  ++context_.counters.keepalive_send;
  return true;
}

}  // namespace hfisim::rudp
