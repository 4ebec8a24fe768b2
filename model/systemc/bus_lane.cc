#include "hfisim/model/systemc/bus_lane.h"

#include <algorithm>
#include <utility>

namespace hfisim {

BusLane::BusLane(const char* name, const BusTiming& timing,
                 std::function<void(const Transfer&)> land, Blocking blocking)
    : wires_(timing.bits_per_second),
      latency_(whole_clocks(timing.latency)),
      land_(std::move(land)),
      timer_(name, [this] { land_due(); }, blocking) {}

CoreClocks BusLane::begin_burst(std::uint64_t bytes, CoreClocks start) {
  const CoreClocks sent = std::max(wires_.book(bytes, start), clock_now());
  burst_lands_ = sent + latency_;
  return sent;
}

void BusLane::keep_until_landed(PacketPtr packet) { in_flight_.back().source = std::move(packet); }

void BusLane::post(const Transfer& transfer) {
  begin_burst(sizeof transfer.word);
  add(transfer);
}

void BusLane::land_due() {
  const CoreClocks now = clock_now();
  while (!in_flight_.empty() && in_flight_.front().lands <= now) {
    const InFlight oldest = in_flight_.pop();
    land_(oldest.transfer);
  }
  if (!in_flight_.empty()) timer_.ring_by(in_flight_.front().lands);
}

}  // namespace hfisim
