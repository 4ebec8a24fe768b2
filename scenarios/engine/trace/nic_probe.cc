#include "hfisim/scenarios/engine/trace/nic_probe.h"

#include <utility>

#include "hfisim/base/layout/send_registers.h"

namespace hfisim {

// User contexts count from 1, and those who share one are its subcontexts.
Tracer::NicProbe::NicProbe(Tracer& tracer, std::uint32_t nic, bool is_carrier)
    : tracer_(tracer),
      scenario_(tracer.setup_.scenario),
      nic_(nic),
      first_node_(nic * scenario_.nodes_per_nic()),
      is_carrier_(is_carrier),
      levels_([this](Gauge gauge, std::uint32_t context, std::uint64_t value, std::uint64_t most) {
        if (context != 0) level(gauge, context - 1, value, most);
      }) {}

void Tracer::NicProbe::launched(const Packet* packet, std::uint32_t sender, Duration takes) {
  if (is_carrier_) return;
  const SendUnit on_hfi = reg::is_engine(sender) ? SendUnit::kSdma : SendUnit::kPio;
  const Instant start = now();
  tracer_.departures_[packet] = {scenario_.has_hfi() ? on_hfi : SendUnit::kRing,
                                 std::exchange(ready_since_[sender], start), start,
                                 tracer_.setup_.is_wall_time ? start : start + takes};
}

TracedArrival Tracer::NicProbe::identify(ConstBytes packet, Provenance origin) {
  origin = tracer_.travellers_.take(origin.serial != 0 ? scenario_.nic_of(origin.dst) : nic_,
                                    packet, origin);
  const bool is_known = origin.serial != 0;
  const ConstBytes contents =
      tracer_.has_bare_ports_ ? packet : tracer_.setup_.framing.contents(packet);
  contents_.assign(contents.begin(), contents.end());
  const Instant when = now();
  return {.when = when,
          .done = when,
          .packet = origin.serial,
          .src = is_known ? std::optional(origin.src) : std::nullopt,
          .dst = is_known ? origin.dst : first_node_,
          .contents = contents_};
}

void Tracer::NicProbe::begin_receive(ConstBytes packet, const Provenance& origin) {
  const Instant arrival = arrivals_.front();
  arrivals_.pop_front();
  if (is_carrier_) return;
  in_hand_ = identify(packet, origin);
  in_hand_.when = arrival;
  if (!has(in_hand_.dst)) in_hand_.dst = first_node_;  // a fault has changed its address
  tracer_.subject_ = {nic_, in_hand_.packet, in_hand_.dst};
}

void Tracer::NicProbe::queued(std::uint32_t context, std::uint64_t rhf) {
  in_hand_.rhf = rhf;
  levels_.on_entry(context, rhf);
}

void Tracer::NicProbe::end_receive(Reception reception, Duration takes) {
  if (is_carrier_) return;
  tracer_.subject_.reset();
  in_hand_.reception = reception;
  in_hand_.done = after(takes);
  tracer_.tell(&TraceListener::on_arrival, in_hand_);
}

void Tracer::NicProbe::lost(ConstBytes packet, const Provenance& origin, bool is_explained) {
  if (is_carrier_) return;
  TracedArrival loss = identify(packet, origin);
  loss.reception = Reception::kLost;
  if (is_explained) {
    const NodeId own_end = has(loss.dst) ? loss.dst : loss.src.value_or(first_node_);
    tracer_.subject_ = {nic_, loss.packet, has(own_end) ? own_end : first_node_, true};
  }
  tracer_.tell(&TraceListener::on_arrival, loss);
}

void Tracer::NicProbe::level(Gauge gauge, std::uint32_t slot, std::uint64_t value,
                             std::uint64_t capacity) {
  tracer_.tell_level({now(), gauge, first_node_ + slot, value, capacity});
}

void Tracer::NicProbe::called(std::uint32_t context, std::uint32_t subcontext,
                              std::string_view name, Duration began_ago, Duration ends_in) {
  tracer_.on_work(
      {first_node_ + context - 1 + subcontext, now() - began_ago, now() + ends_in, name, true});
}

}  // namespace hfisim
