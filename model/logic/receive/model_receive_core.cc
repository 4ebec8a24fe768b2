#include "hfisim/model/logic/receive/model_receive_core.h"

#include <algorithm>

namespace hfisim {

void ModelReceiveCore::submit(const Arrival& arrival, CoreClocks now) {
  packets_.push({arrival, now + timing_.depth});
}

void ModelReceiveCore::submit(const RegisterAccess& access, CoreClocks now) {
  accesses_.push({access, now + timing_.access});
}

std::optional<CoreClocks> ModelReceiveCore::advance(CoreClocks now, RetireSink& sink) {
  while (true) {
    const CoreClocks packet = packet_due();
    const CoreClocks access = accesses_.empty() ? kNever : accesses_.front().due;
    const CoreClocks next = std::min(packet, access);
    if (next == kNever) return std::nullopt;
    if (next > now) return next;
    next == packet ? offer_packet(packet, sink) : retire_access(sink);
  }
}

CoreClocks ModelReceiveCore::packet_due() {
  return packets_.empty() ? kNever : std::max(packets_.front().due, next_slot_);
}

void ModelReceiveCore::offer_packet(CoreClocks at, RetireSink& sink) {
  const auto result = logic_.receive(packets_.front().work);
  if (const auto* stall = std::get_if<Stall>(&result)) {
    next_slot_ = kNever;
    if (reported_stall_ != *stall) sink.packet_stalled(stall->for_eager_space);
    reported_stall_ = *stall;
    return;
  }
  packets_.pop();
  next_slot_ = at + timing_.interval;
  reported_stall_.reset();
  sink.retire_packet(std::get<Delivery>(result));
}

void ModelReceiveCore::retire_access(RetireSink& sink) {
  const auto [access, due] = accesses_.pop();
  if (!access.is_write) {
    sink.retire_access(logic_.read(access.address));
    return;
  }
  logic_.write(access.address, access.value);
  if (next_slot_ == kNever) next_slot_ = due;
  sink.retire_access(0);
}

}  // namespace hfisim
