#include "hfisim/scenarios/engine/faults/fault_injector.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/scenarios/engine/faults/damage.h"
#include "hfisim/scenarios/engine/input/quantity.h"
#include "hfisim/scenarios/engine/scenario/limits.h"

namespace hfisim {
namespace {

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
                             FaultSite& site, FaultObserver& observer, Script* script)
    : rules_(scenario.faults),
      decoder_(*scenario.protocol().decoder),
      framing_(framing),
      packets_(packets),
      site_(site),
      observer_(observer),
      script_(script),
      reader_(scenario),
      narrator_(decoder_.make_narrator()),
      matcher_(rules_, decoder_, scenario.seed),
      held_(rules_, decoder_),
      seed_(scenario.seed) {
  if (script != nullptr) reader_.read_everything();
  make_room_for_rules();
  for (std::size_t index = 0; index < rules_.size(); ++index) take_on(index);
}

void FaultInjector::make_room_for_rules() {
  fired_.resize(rules_.size());
  reach_.resize(rules_.size());
  while (damage_random_.size() < rules_.size()) {
    damage_random_.push_back(damage_stream(seed_, damage_random_.size()));
  }
}

void FaultInjector::take_on(std::size_t index) {
  const FaultRule& rule = rules_[index];
  if (!selects_packets(rule.action)) return;
  reader_.read_for(rule.selection);
  reader_.read_for(rule.release.selection);
  matcher_.add(index);
}

void FaultInjector::on_rule_added() {
  make_room_for_rules();
  take_on(rules_.size() - 1);
  schedule(rules_.size() - 1, *origin_);
  set_alarm();
}

void FaultInjector::start(Instant now) {
  origin_ = now;
  running_ = true;
  for (std::size_t index = 0; index < rules_.size(); ++index) schedule(index, now);
  on_alarm(now);  // a stall at time 0 comes before any host acts
}

void FaultInjector::schedule(std::size_t index, Instant from) {
  const FaultRule& rule = rules_[index];
  if (selects_packets(rule.action)) return;
  const bool injects = rule.action == Action::kInject;
  if (!site_.runs_here(injects ? *rule.selection.src : rule.node)) return;
  if (rule.armed_by && fired_[*rule.armed_by] == 0) {
    unarmed_.emplace(*rule.armed_by, index);
    return;
  }
  const Step step = is_outage(rule.action) ? Step::kBeginOutage : Step::kStrike;
  agenda_.emplace(from + rule.at, Appointment{injects ? Step::kInject : step, index});
  if (injects) ++packets_to_come_;
}

void FaultInjector::count_firing(std::size_t index, Instant now, bool is_overridden) {
  if (!is_overridden) ++reach_[index].acted;
  reach_[index].fired_at = now - origin_.value_or(now);
  if (++fired_[index] > 1 || !running_) return;
  const auto [first, last] = unarmed_.equal_range(index);
  if (first == last) return;
  for (auto armed = first; armed != last; ++armed) schedule(armed->second, now);
  set_alarm();
}

void FaultInjector::stop() {
  running_ = false;
  cancel_outages();
  on_alarm(Instant::max());  // only the ends of outages are left
}

void FaultInjector::cancel_outages() {
  std::erase_if(agenda_, [](const auto& entry) {
    return entry.second.step == Step::kBeginOutage || entry.second.step == Step::kStrike;
  });
  set_alarm();
}

bool FaultInjector::fires(Action action) const {
  return std::ranges::any_of(firing_,
                             [&](std::size_t index) { return rules_[index].action == action; });
}

void FaultInjector::tell_wire_faults(const SeenPacket& seen, const Provenance& packet,
                                     Instant now) {
  const std::string summary = narrator_->summary(seen.bytes);
  const bool is_dropped = fires(Action::kDrop);
  for (const std::size_t index : firing_) {
    const bool is_overridden = is_dropped && rules_[index].action != Action::kDrop;
    count_firing(index, now, is_overridden);
    observer_.tell_hit(
        index,
        fmt::format("{} {} from node {} to node {}", info_of(rules_[index].action).verb, summary,
                    packet.src, packet.dst),
        packet, is_overridden);
  }
}

PacketPtr FaultInjector::on_wire(PacketPtr packet, Route route, Extent extent, Instant now) {
  if (!matcher_.has_rules() && script_ == nullptr) return packet;
  return apply_rules(std::move(packet), route, extent, now);
}

PacketPtr FaultInjector::apply_rules(PacketPtr packet, Route route, Extent extent, Instant now) {
  // A software NIC sends many packets before an alarm can ring, and these must not fall behind.
  for (auto due = agenda_.begin(); due != agenda_.end() && due->first <= now;) {
    const auto appointment = due++;
    if (appointment->second.step != Step::kFollow) continue;
    carry_out(std::move(agenda_.extract(appointment).mapped()), now);
  }
  const SeenPacket& seen =
      reader_.read(packet->bytes(), extent, route,
                   {origin_ ? std::optional(now - *origin_) : std::nullopt, running_});
  narrator_->follow(route.src, route.dst, seen.bytes);
  firing_.clear();
  matcher_.match(seen, fired_, firing_);
  if (script_ != nullptr && script_->look(seen)) {
    script_->act(seen, firing_);
    make_room_for_rules();
  }
  // They go by the agenda, so that they follow this packet.
  for (HeldPackets::Freed& freed : held_.free_by(seen)) {
    observer_.tell_release(
        freed.rule, fmt::format("lets {} follow {}", freed.summary, narrator_->summary(seen.bytes)),
        freed.id);
    for (auto& [waiting, delay] : freed.packets) {
      const Step step = delay == Duration{0} ? Step::kFollow : Step::kRelease;
      release_at(now + delay, {step, freed.rule, std::move(waiting)});
    }
  }
  if (firing_.empty()) return packet;
  std::ranges::sort(firing_);
  tell_wire_faults(seen, packet->sideband.provenance, now);
  return act_on(std::move(packet), seen, now);
}

PacketPtr FaultInjector::act_on(PacketPtr packet, const SeenPacket& seen, Instant now) {
  if (fires(Action::kDrop)) return nullptr;
  // Before the damage, since a hold compares the fields that the sender wrote.
  std::vector<DelayedPacket>* const waiting =
      fires(Action::kHold) ? &held_.hold(seen, firing_,
                                         {.id = packet->sideband.provenance.serial,
                                          .summary = narrator_->summary(seen.bytes)})
                           : nullptr;

  Duration delay{0};
  std::size_t slowest = 0;
  Damage damage(*packet, seen.extent, framing_);
  for (const std::size_t index : firing_) {
    if (rules_[index].action != Action::kDuplicate && rules_[index].by > Duration{0}) {
      if (delay == Duration{0} || rules_[index].by > rules_[slowest].by) slowest = index;
      delay += rules_[index].by;
    }
    if (delay > Duration{0}) limits::check_time(now + delay);
    damage.before_crc(rules_[index], damage_random_[index]);
  }
  for (const std::size_t index : firing_) damage.after_crc(rules_[index], damage_random_[index]);

  const auto send_later = [&](PacketPtr late, Duration by, std::size_t rule) {
    if (waiting == nullptr) return release_at(now + by, {Step::kRelease, rule, std::move(late)});
    waiting->push_back({std::move(late), by});
  };
  // The packet joins the agenda first, so that a copy due at the same time follows it.
  const Packet& original = *packet;
  if (waiting != nullptr || delay > Duration{0}) {
    observer_.on_kept(original);
    send_later(std::exchange(packet, nullptr), delay, slowest);
  }
  for (const std::size_t index : firing_) {
    if (rules_[index].action != Action::kDuplicate) continue;
    if (!packet || rules_[index].by > Duration{0}) {
      send_later(packets_.clone(original), delay + rules_[index].by, index);
    } else {
      release(packets_.clone(original));  // now, before the sender's next packet
    }
  }
  return packet;
}

void FaultInjector::release(PacketPtr packet) {
  observer_.on_released(*packet);
  site_.targets().release(std::move(packet));
}

void FaultInjector::release_at(Instant when, Appointment appointment) {
  ++reach_[appointment.rule].still_delayed;
  agenda_.emplace(when, std::move(appointment));
  ++packets_to_come_;
  set_alarm();
}

void FaultInjector::on_alarm(Instant now) {
  while (!agenda_.empty() && agenda_.begin()->first <= now) {
    carry_out(std::move(agenda_.extract(agenda_.begin()).mapped()), now);
  }
  set_alarm();
}

void FaultInjector::carry_out(Appointment appointment, Instant now) {
  const std::size_t index = appointment.rule;
  switch (appointment.step) {
    case Step::kRelease:
    case Step::kFollow:
      --packets_to_come_;
      --reach_[index].still_delayed;
      release(std::move(appointment.packet));
      break;
    case Step::kInject:
      --packets_to_come_;
      inject(index);
      count_firing(index, now);
      break;
    case Step::kBeginOutage:
      ++outages_;
      count_firing(index, now);
      observer_.tell_fault(index, describe_outage(rules_[index]));
      set_outage(rules_[index], true);
      agenda_.emplace(now + rules_[index].duration, Appointment{Step::kEndOutage, index});
      break;
    case Step::kStrike:
      count_firing(index, now);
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
    if (!rule.is_addressed) site_.address_packet(route, contents);
    packet = framing_.wrap(route, contents, packets_);
    framing_.fill_checks(packet->bytes());
  }
  packet->sideband.provenance = {.src = route.src, .dst = route.dst, .tampered = true};
  observer_.tell_injection(
      index,
      fmt::format("injects {} at node {}", decoder_.summary(framing_.contents(packet->bytes())),
                  route.dst),
      *packet);
  site_.targets().deliver(std::move(packet), route);
}

void FaultInjector::strike(std::size_t index) {
  const FaultRule& rule = rules_[index];
  if (rule.action == Action::kReset) {
    observer_.excuse(rule.node);
    observer_.tell_fault(index, fmt::format("halts node {}'s send context", rule.node));
    return site_.targets().halt_send_context(rule.node);
  }
  if (rule.action == Action::kRevoke) {
    observer_.tell_fault(
        index, fmt::format("has node {} revoke communicator {}", rule.node, rule.communicator));
  } else {
    ensure(rule.action == Action::kRestart, "each timed action has a branch in strike()");
    observer_.tell_fault(index, fmt::format("has node {} restart", rule.node));
  }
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
