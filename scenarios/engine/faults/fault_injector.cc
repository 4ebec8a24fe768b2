#include "hfisim/scenarios/engine/faults/fault_injector.h"

#include <array>
#include <utility>

#include <fmt/core.h>

#include "hfisim/scenarios/engine/faults/damage.h"
#include "hfisim/scenarios/engine/input/quantity.h"

namespace hfisim {
namespace {

/// By Action, for those that select packets.
constexpr std::array kVerbs{"drops",     "delays",       "duplicates",        "corrupts",
                            "truncates", "sets FECN on", "causes an error in"};
/// By StallUnit.
constexpr std::array kUnitNames{"host", "PIO", "SDMA", "receive pipeline"};

std::string describe_outage(const FaultRule& rule) {
  const std::string length = spell_quantity(rule.duration.count(), Unit::kTime);
  if (rule.action == Action::kLinkDown) {
    return fmt::format("takes node {}'s link down for {}", rule.node, length);
  }
  return fmt::format("stalls node {}'s {} for {}", rule.node,
                     kUnitNames.at(static_cast<std::size_t>(rule.unit)), length);
}

}  // namespace

FaultInjector::FaultInjector(const Scenario& scenario, const Framing& framing, PacketPool& packets,
                             FaultSite& site, FaultObserver& observer)
    : rules_(scenario.faults),
      decoder_(*scenario.protocol().decoder),
      framing_(framing),
      packets_(packets),
      site_(site),
      observer_(observer),
      matcher_(rules_, decoder_, scenario.seed),
      fired_(rules_.size()) {
  for (std::size_t index = 0; index < rules_.size(); ++index) {
    damage_random_.emplace_back(scenario.seed, "fault damage", index);
  }
}

void FaultInjector::start(Instant now) {
  matcher_.start(now);
  for (std::size_t index = 0; index < rules_.size(); ++index) {
    const FaultRule& rule = rules_[index];
    if (selects_packets(rule.action)) continue;
    const bool injects = rule.action == Action::kInject;
    if (!site_.runs_here(injects ? *rule.selection.src : rule.node)) continue;
    const Step step = is_outage(rule.action) ? Step::kBeginOutage : Step::kStrike;
    agenda_.emplace(now + rule.at, Appointment{injects ? Step::kInject : step, index});
    if (injects) ++packets_to_come_;
  }
  on_alarm(now);  // a stall at time 0 comes before any host acts
}

void FaultInjector::stop() {
  matcher_.stop();
  cancel_outages();
  on_alarm(Instant::max());  // only the ends of outages are left
}

void FaultInjector::cancel_outages() {
  std::erase_if(agenda_, [](const auto& entry) {
    return entry.second.step == Step::kBeginOutage || entry.second.step == Step::kStrike;
  });
  set_alarm();
}

void FaultInjector::tell_wire_faults(std::span<const std::size_t> firing, ConstBytes packet,
                                     Route route) {
  const std::string summary = decoder_.summary(packet);
  for (const std::size_t index : firing) {
    ++fired_[index];
    observer_.on_hit(index);
    observer_.tell_fault(
        index, fmt::format("{} {} from node {} to node {}",
                           kVerbs.at(static_cast<std::size_t>(rules_[index].action)), summary,
                           route.src, route.dst));
  }
}

PacketPtr FaultInjector::on_wire(PacketPtr packet, Route route, Extent extent, Instant now) {
  if (matcher_.has_wire_rules()) packet = apply_rules(std::move(packet), route, extent, now);
  if (packet) observer_.on_passed(*packet);
  return packet;
}

PacketPtr FaultInjector::apply_rules(PacketPtr packet, Route route, Extent extent, Instant now) {
  const std::span<const std::size_t> firing = matcher_.match(packet->bytes(), extent, route, now);
  if (firing.empty()) return packet;
  tell_wire_faults(firing, framing_.contents(packet->bytes()), route);

  Duration delay{0};
  for (const std::size_t index : firing) {
    if (rules_[index].action == Action::kDrop) return nullptr;
    if (rules_[index].action == Action::kDelay) delay += rules_[index].by;
  }
  Damage damage(*packet, extent, framing_);
  for (const std::size_t index : firing) damage.before_crc(rules_[index], damage_random_[index]);
  for (const std::size_t index : firing) damage.after_crc(rules_[index], damage_random_[index]);

  // The packet joins the agenda first, so that a copy due at the same time follows it.
  const Packet& original = *packet;
  if (delay > Duration{0}) hold(std::exchange(packet, nullptr), now + delay);
  for (const std::size_t index : firing) {
    if (rules_[index].action != Action::kDuplicate) continue;
    if (const Duration later = delay + rules_[index].by; later > Duration{0}) {
      hold(packets_.clone(original), now + later);
    } else {
      release(packets_.clone(original));  // now, before the sender's next packet
    }
  }
  return packet;
}

void FaultInjector::release(PacketPtr packet) {
  observer_.on_passed(*packet);
  site_.targets().release(std::move(packet));
}

void FaultInjector::hold(PacketPtr packet, Instant until) {
  agenda_.emplace(until, Appointment{.step = Step::kRelease, .packet = std::move(packet)});
  ++packets_to_come_;
  set_alarm();
}

void FaultInjector::on_alarm(Instant now) {
  while (!agenda_.empty() && agenda_.begin()->first <= now) {
    keep(std::move(agenda_.extract(agenda_.begin()).mapped()), now);
  }
  set_alarm();
}

void FaultInjector::keep(Appointment appointment, Instant now) {
  const std::size_t index = appointment.rule;
  switch (appointment.step) {
    case Step::kRelease:
      --packets_to_come_;
      release(std::move(appointment.packet));
      break;
    case Step::kInject:
      --packets_to_come_;
      inject(index);
      break;
    case Step::kBeginOutage:
      ++outages_;
      ++fired_[index];
      observer_.tell_fault(index, describe_outage(rules_[index]));
      set_outage(rules_[index], true);
      agenda_.emplace(now + rules_[index].duration, Appointment{Step::kEndOutage, index});
      break;
    case Step::kStrike:
      strike(index);
      break;
    case Step::kEndOutage:
      --outages_;
      set_outage(rules_[index], false);
      break;
  }
}

void FaultInjector::inject(std::size_t index) {
  const FaultRule& rule = rules_[index];
  const Route route{*rule.selection.src, *rule.selection.dst};
  PacketPtr packet;
  if (rule.raw) {
    packet = raw_packet(rule.injected, packets_);
  } else {
    std::vector<std::uint8_t> contents = rule.injected;
    site_.address_packet(route, contents);
    packet = framing_.wrap(route, contents, packets_);
    framing_.fill_checks(packet->bytes());
  }
  ++fired_[index];
  observer_.tell_fault(
      index, fmt::format("injects {} at node {}",
                         decoder_.summary(framing_.contents(packet->bytes())), route.dst));
  packet->sideband.provenance = {.src = route.src, .dst = route.dst, .tampered = true};
  observer_.on_passed(*packet);
  site_.targets().deliver(std::move(packet), route);
}

void FaultInjector::strike(std::size_t index) {
  const FaultRule& rule = rules_[index];
  ++fired_[index];
  if (rule.action == Action::kReset) {
    observer_.tell_fault(index, fmt::format("halts node {}'s send context", rule.node));
    return site_.targets().halt_send_context(rule.node);
  }
  observer_.tell_fault(
      index, rule.action == Action::kRevoke
                 ? fmt::format("has node {} revoke communicator {}", rule.node, rule.communicator)
                 : fmt::format("has node {} restart", rule.node));
  site_.ask_application(rule);
}

void FaultInjector::set_outage(const FaultRule& rule, bool begins) {
  if (rule.action == Action::kLinkDown) {
    site_.targets().set_link_down(rule.node, begins);
  } else {
    site_.targets().set_stalled(rule.node, rule.unit, begins);
  }
}

void FaultInjector::set_alarm() {
  site_.set_alarm(agenda_.empty() ? Deadline{} : agenda_.begin()->first);
}

}  // namespace hfisim
