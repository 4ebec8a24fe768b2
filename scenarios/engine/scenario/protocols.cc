#include "hfisim/scenarios/engine/scenario/protocols.h"

#include <algorithm>
#include <array>
#include <utility>

#include "hfisim/host/ch3/protocol.h"
#include "hfisim/host/psm/protocol.h"
#include "hfisim/host/rudp/protocol.h"
#include "hfisim/host/rxd/protocol.h"
#include "hfisim/host/rxr/protocol.h"
#include "hfisim/scenarios/engine/scenario/scenario.h"
#include "hfisim/scenarios/wire_check/wire_checker.h"

namespace hfisim {
namespace {

/// A wire checker is told the settings, as a user wrote them, and nothing else of a stack.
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

constexpr std::array<std::string_view, 3> kPsmRestarts{"tidflow_gap", "tidflow_payload_lost",
                                                       "err_chk_gen_restart"};

std::unique_ptr<wire_check::WireChecker> make_psm_wire_checker(const Scenario& scenario,
                                                               bool has_foreign_hosts) {
  wire_check::Options known{.extended_psn = scenario.hfi.extended_psn};
  if (!has_foreign_hosts) {
    known.flow_credits = host_setting(scenario, "flow_credits");
    known.initial_psn = host_setting(scenario, "initial_psn");
  }
  return wire_check::make_psm_checker(std::move(known));
}

}  // namespace

std::span<const Registration> protocols() {
  // The first is the default, and the order is that of help texts and of the key reference.
  static const std::array registered{
      Registration{&psm::protocol(), NicKind::kHfi, "NAK", make_psm_wire_checker, kPsmRestarts},
      Registration{&rudp::protocol(), NicKind::kUsnic, "NAK"},
      Registration{&rxd::protocol(), NicKind::kHfi, "nack"},
      Registration{&rxr::protocol(), NicKind::kHfi, "SRD_RNR"},
      Registration{&ch3::protocol(), NicKind::kHfi, "NAK"},
  };
  return registered;
}

}  // namespace hfisim
