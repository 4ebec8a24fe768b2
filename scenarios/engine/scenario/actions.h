// What a fault can do: the values of `do`.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "hfisim/host/common/protocol.h"

namespace hfisim {

enum class Action {
  kDrop,
  kDelay,
  kDuplicate,
  kCorrupt,
  kTruncate,
  kMark,
  kFlag,
  kHold,
  kStall,
  kLinkDown,
  kInject,
  kReset,
  kRevoke,
  kRestart,
};

struct ActionInfo {
  Action action;
  std::string_view name;
  std::string_view meaning;
  /// What the story says that it does to a packet. An action without one fires once, at a time.
  std::string_view verb = {};
  bool needs_hfi = false;
  /// It reaches a node's application, and so `hfisim exec` refuses it.
  bool acts_on_a_host = false;
  /// What the protocol must be able to do, and how a refusal goes on after the protocol's name.
  bool Abilities::* needs = nullptr;
  std::string_view refusal = {};

  [[nodiscard]] constexpr bool suits(const Protocol& protocol) const {
    return needs == nullptr || protocol.can.*needs;
  }
};

inline constexpr auto kActions = std::to_array<ActionInfo>({
    {.action = Action::kDrop, .name = "drop", .meaning = "Loses the packet.", .verb = "drops"},
    {.action = Action::kDelay,
     .name = "delay",
     .meaning = "Holds the packet back, so that later ones overtake it.",
     .verb = "delays"},
    {.action = Action::kDuplicate,
     .name = "duplicate",
     .meaning = "Sends a copy of the packet, as the other rules left it. No rule selects the copy.",
     .verb = "duplicates"},
    {.action = Action::kCorrupt,
     .name = "corrupt",
     .meaning = "Changes one byte. A packet too short to have that byte is not selected.",
     .verb = "corrupts"},
    {.action = Action::kTruncate,
     .name = "truncate",
     .meaning = "Cuts the payload short, while the header still claims all of it.",
     .verb = "truncates"},
    {.action = Action::kMark,
     .name = "mark",
     .meaning = "Sets FECN.",
     .verb = "sets FECN on",
     .needs_hfi = true},
    {.action = Action::kFlag,
     .name = "flag",
     .meaning = "Causes the errors that these RHF flags report.",
     .verb = "causes an error in",
     .needs_hfi = true},
    {.action = Action::kHold,
     .name = "hold",
     .meaning = "Holds the packet back until a later one is sent. The table `release` selects that "
                "one, with selectors, `nth` (counted from the hold; by default 1), and `same` for "
                "the header fields in which the two must agree. The later packet releases it even "
                "if a rule drops that one.",
     .verb = "holds"},
    {.action = Action::kStall,
     .name = "stall",
     .meaning = "Stops one unit of a node for a while. It fires even if the unit has no work."},
    {.action = Action::kLinkDown,
     .name = "link_down",
     .meaning = "Loses the packets on their way to or from a node's NIC. Its unsent ones wait."},
    {.action = Action::kInject, .name = "inject", .meaning = "Delivers a hand-made packet."},
    {.action = Action::kReset,
     .name = "reset",
     .meaning =
         "Halts a node's PIO send context. The packets in it are lost, and its host resets it.",
     .needs_hfi = true},
    {.action = Action::kRevoke,
     .name = "revoke",
     .meaning = "Has a node revoke a communicator.",
     .acts_on_a_host = true,
     .needs = &Abilities::communicators,
     .refusal = "has no communicators to revoke"},
    {.action = Action::kRestart,
     .name = "restart",
     .meaning = "Has a node close its endpoint and open a new one at the same address, without "
                "telling its peers. It waits until the node has no open operation and no "
                "unexpected message.",
     .acts_on_a_host = true,
     .needs = &Abilities::restart,
     .refusal = "cannot tell a restarted peer from the old one"},
});

constexpr bool actions_are_in_order() {
  for (std::size_t row = 0; row < kActions.size(); ++row) {
    if (kActions[row].action != static_cast<Action>(row)) return false;
  }
  return true;
}
static_assert(actions_are_in_order(), "give each Action a row of kActions, in the same order");

constexpr const ActionInfo& info_of(Action action) {
  return kActions.at(static_cast<std::size_t>(action));
}

constexpr std::string_view name_of(Action action) { return info_of(action).name; }

/// The others fire once, at a time.
constexpr bool selects_packets(Action action) { return !info_of(action).verb.empty(); }

constexpr bool is_outage(Action action) {
  return action == Action::kStall || action == Action::kLinkDown;
}

}  // namespace hfisim
