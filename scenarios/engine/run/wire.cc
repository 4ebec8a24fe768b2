#include "hfisim/scenarios/engine/run/wire.h"

#include <algorithm>
#include <utility>

#include "hfisim/scenarios/wire_check/wire_checker.h"

namespace hfisim {
namespace {

/// The checker is told the settings, as a user wrote them, and nothing else of a stack.
std::vector<std::uint32_t> host_setting(const Scenario& scenario, std::string_view name) {
  std::vector<std::uint32_t> by_node;
  for (NodeId node = 0; node < scenario.nodes; ++node) {
    Settings keys;
    scenario.of_node(node).stack->declare(keys);
    const Setting& key = *std::ranges::find(keys.all(), name, &Setting::name);
    by_node.push_back(static_cast<std::uint32_t>(std::get<std::uint64_t>(key.initial.at(0))));
  }
  return by_node;
}

std::unique_ptr<wire_check::WireChecker> make_checker(const Scenario& scenario,
                                                      const WireOptions& options) {
  if (scenario.protocol().name != "psm" || !options.sees_all_nodes) return nullptr;
  wire_check::Options known{.extended_psn = scenario.hfi.extended_psn};
  if (!options.has_foreign_hosts) {
    known.flow_credits = host_setting(scenario, "flow_credits");
    known.initial_psn = host_setting(scenario, "initial_psn");
  }
  return wire_check::make_psm_checker(std::move(known));
}

wire_check::WirePacket as_checked(const Packet& packet) {
  const Provenance& origin = packet.sideband.provenance;
  return {origin.serial, origin.src, origin.dst, packet.bytes()};
}

}  // namespace

Wire::Wire(const Scenario& scenario, FaultSite& site, Story& story, Digest& digest,
           const WireOptions& options)
    : scenario_(scenario),
      site_(site),
      story_(story),
      digest_(digest),
      framing_(make_framing(scenario)),
      checker_(make_checker(scenario, options)),
      faults_(scenario, *framing_, packets_, site, *this, options.script),
      order_(scenario, story) {
  if (options.trace_folder.empty()) return;
  capture_.emplace(options.trace_folder + "/packets.pcapng", scenario.has_hfi()
                                                                 ? PacketCapture::Link::kOmniPath
                                                                 : PacketCapture::Link::kEthernet);
}

Wire::~Wire() = default;

PacketPtr Wire::carry(PacketPtr packet, Instant now) {
  const ConstBytes bytes = packet->bytes();
  const Route route = framing_->route(*packet);
  const Extent extent = extent_of(bytes, *framing_, *scenario_.protocol().decoder);
  packet->sideband.provenance = {.serial = ++packets_sent_, .src = route.src, .dst = route.dst};
  digest_.add(bytes.first(extent.payload));
  digest_.add(bytes.size());
  digest_.add(now.time_since_epoch().count());
  if (capture_) capture_->add(bytes, framing_->link_crc(bytes), now);
  if (checker_) checker_->on_sent(as_checked(*packet), now);
  return faults_.on_wire(std::move(packet), route, extent, now);
}

void Wire::excuse(NodeId node) {
  for (NodeId other = 0; checker_ && other < scenario_.nodes; ++other) {
    const bool shares = scenario_.of_nic(scenario_.nic_of(node)).hfi.shared_context &&
                        scenario_.nic_of(other) == scenario_.nic_of(node);
    if (other == node || shares) checker_->excuse(other);
  }
}

void Wire::tell_fault(std::size_t rule, std::string deed) {
  if (scenario_.faults[rule].action == Action::kReset) excuse(scenario_.faults[rule].node);
  story_.tell_fault(site_.now(), rule, std::move(deed));
}

void Wire::tell_release(std::size_t rule, std::string deed) {
  story_.tell_sequel(site_.now(), rule, std::move(deed));
}

void Wire::on_hit(std::size_t rule) {
  if (checker_) checker_->on_fault(rule, site_.now());
}

void Wire::on_passed(const Packet& packet) {
  using wire_check::Condition;
  if (!checker_) return;
  const Provenance& origin = packet.sideband.provenance;
  const Condition unless_tampered = origin.damaged ? Condition::kDamaged : Condition::kIntact;
  checker_->on_passed(as_checked(packet), origin.tampered ? Condition::kTampered : unless_tampered,
                      site_.now());
}

void Wire::finish(Result& result) {
  if (capture_) capture_->finish();
  result.packets = packets_sent_;
  result.disorder = order_.disorder();
  if (const std::string held = faults_.held().describe(); !held.empty() && result.failure) {
    result.failure->message += "\n" + held;
  } else if (!held.empty()) {
    result.verdict = Verdict::kFail;
    result.failure = {"fault", held};
  }
  for (std::size_t rule = 0; rule < scenario_.faults.size(); ++rule) {
    result.faults.push_back(faults_.tally(rule));
    if (!checker_) continue;
    const wire_check::Recovery found = checker_->recovery(rule);
    if (!found.time_to_detect && !found.time_to_recover) continue;
    result.recoveries.push_back({rule, found.time_to_detect, found.time_to_recover});
  }
}

}  // namespace hfisim
