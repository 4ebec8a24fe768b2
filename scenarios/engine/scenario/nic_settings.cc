#include "hfisim/scenarios/engine/scenario/nic_settings.h"

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/driver/hfi_eager/eager_datagrams.h"
#include "hfisim/driver/sim/sim_cluster.h"
#include "hfisim/driver/soft/soft_hfi.h"
#include "hfisim/scenarios/engine/input/names.h"
#include "hfisim/scenarios/engine/input/table_reader.h"

namespace hfisim {
namespace {

bool is_usnic(const Scenario& scenario) { return scenario.nic_kind == NicKind::kUsnic; }

std::string describe_default_nics() {
  std::vector<std::string_view> on_usnic;
  for (const Registration& stack : protocols()) {
    if (stack.default_nic == NicKind::kUsnic) on_usnic.push_back(stack.protocol->name);
  }
  return fmt::format("usnic for {}, else hfi", join(on_usnic));
}

void refuse_hfi_faults(const Scenario& scenario) {
  for (std::size_t index = 0; const FaultRule& rule : scenario.faults) {
    const bool stalls_pio = rule.action == Action::kStall && rule.unit == StallUnit::kPio;
    if (info_of(rule.action).needs_hfi || stalls_pio) {
      throw InputError(fmt::format(
          "fault[{}]: {} needs an HFI, and {} runs on the usNIC here; set "
          "nic.kind = \"hfi\"",
          index, stalls_pio ? "a stall of pio" : name_of(rule.action), scenario.protocol().name));
    }
    ++index;
  }
}

}  // namespace

void declare_nic_kind(Settings& keys, Scenario& scenario) {
  static const std::string default_note = describe_default_nics();
  keys.choice("kind", scenario.stated_nic_kind, {"hfi", "usnic"},
              "The device. PSM on the usNIC runs over a software HFI with an MTU of 10KiB: faults "
              "act on that HFI's packets, and `[nic]` also takes its other keys.")
      .defaults_to(default_note)
      .same_on_all_nodes();
}

void choose_nic(Scenario& scenario, NicKind kind) {
  scenario.nic_kind = kind;
  scenario.sim = is_usnic(scenario) ? default_usnic_sim_config() : SimConfig{};
}

void declare_device_keys(Settings& keys, Scenario& scenario) {
  if (is_usnic(scenario)) return declare(keys, scenario.usnic);
  declare(keys, scenario.hfi);
}

void declare_nic_keys(Settings& keys, Scenario& scenario) {
  declare_nic_kind(keys, scenario);
  declare_device_keys(keys, scenario);
  if (scenario.emulates_hfi()) {
    Settings emulated;
    declare(emulated, scenario.hfi);
    keys.add_missing(emulated);
  }
}

void note_stated_nic_keys(const Table& tables, Scenario& scenario) {
  const Value* section = find(tables, "nic");
  if (section == nullptr) return;
  for (const Member& stated : as_table(*section, "nic")) {
    scenario.stated_nic_keys.push_back(stated.key);
  }
}

void declare_timing_keys(Settings& keys, Scenario& scenario) {
  (is_usnic(scenario) ? declare_usnic_timing : declare_timing)(keys, scenario.sim);
}

void declare_switch_keys(Settings& keys, Scenario& scenario) {
  (is_usnic(scenario) ? declare_usnic_switch : declare_switch)(keys, scenario.sim);
}

void validate_nics(const Scenario& scenario) {
  if (is_usnic(scenario)) validate(scenario.usnic, scenario.nodes);
  if (scenario.emulates_hfi() && scenario.nodes_per_nic() > 1) {
    throw InputError(fmt::format(
        "nic.nodes_per_nic = {}: {} on the usNIC needs a software HFI, and so a NIC, for each node",
        scenario.nodes_per_nic(), scenario.protocol().name));
  }
  if (!scenario.has_hfi()) return refuse_hfi_faults(scenario);
  validate(scenario.hfi, scenario.nodes);
}

void refuse_idle_sdma_stalls(const Scenario& scenario) {
  if (!scenario.has_hfi()) return;
  const bool sends_datagrams = scenario.protocol().driver == DriverKind::kDatagrams;
  for (std::size_t index = 0; const FaultRule& rule : scenario.faults) {
    if (rule.action == Action::kStall && rule.unit == StallUnit::kSdma && !rule.optional &&
        (sends_datagrams || !scenario.of_nic(scenario.nic_of(rule.node)).hfi.sdma)) {
      throw InputError(fmt::format(
          "fault[{}]: a stall of sdma would stop nothing, since {} every packet goes by PIO; set "
          "unit = \"pio\"",
          index,
          sends_datagrams ? fmt::format("for {} on an HFI", scenario.protocol().name)
                          : "with nic.sdma = false"));
    }
    ++index;
  }
}

std::uint64_t nic_bytes_of(const Scenario& scenario, NodeId node) {
  const NodeSettings& nic = scenario.of_nic(scenario.nic_of(node));
  return (is_usnic(scenario) ? mapped_bytes(nic.usnic) : 0) +
         (scenario.has_hfi() ? mapped_bytes(nic.hfi) : 0);
}

NamedValues zero_nic_counters(const Scenario& scenario) {
  NamedValues counters = is_usnic(scenario) ? SimCluster::zero_nic_counters(scenario.usnic)
                                            : SimCluster::zero_nic_counters(scenario.hfi);
  if (scenario.emulates_hfi()) add_missing(counters, SoftHfi::zero_counters(scenario.hfi));
  if (scenario.has_hfi() && scenario.protocol().driver == DriverKind::kDatagrams) {
    add_missing(counters, zero_eager_datagram_counters());
  }
  return counters;
}

}  // namespace hfisim
