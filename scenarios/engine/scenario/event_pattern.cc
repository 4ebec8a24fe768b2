#include "hfisim/scenarios/engine/scenario/event_pattern.h"

#include <charconv>
#include <set>
#include <vector>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/scenarios/engine/input/names.h"

namespace hfisim {
namespace {

/// Takes `before`, a number and `after` off the front of `text`, if they are all there.
std::optional<std::uint32_t> take_number(std::string_view& text, std::string_view before,
                                         char after) {
  if (!text.starts_with(before)) return std::nullopt;
  std::uint32_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data() + before.size(), end, number);
  if (error != std::errc{} || rest == end || *rest != after) return std::nullopt;
  text = {rest + 1, end};
  return number;
}

}  // namespace

EventPattern read_event_pattern(const Value& value, std::string_view path, std::uint32_t nodes) {
  const auto refuse = [&](std::string_view cause) {
    throw InputError(fmt::format("{} = {}: {}", path, spell(value), cause));
  };
  const auto* typed = std::get_if<std::string>(&value.data);
  if (typed == nullptr) refuse("expected a name in quotes, such as \"node1.gap\" or \"fault[0]\"");
  const std::string spelling = lower_case(trimmed(*typed));
  EventPattern pattern{.spelling = spelling};

  std::string_view rest = spelling;
  if (rest.starts_with("fault")) {
    pattern.fault = take_number(rest, "fault[", ']');
    if (!pattern.fault || !rest.empty()) refuse("name a fault by its place, as in \"fault[0]\"");
    return pattern;
  }
  pattern.node = take_number(rest, "node", '.');
  if (pattern.node >= nodes) refuse(fmt::format("the scenario has nodes 0 to {}", nodes - 1));
  std::set<std::string_view> names;
  for (const CataloguedEvent& event : event_catalogue()) names.insert(event.name);
  const auto found = names.find(rest);
  if (found == names.end()) {
    refuse("no such event; " + suggest(rest, std::vector(names.begin(), names.end())));
  }
  pattern.event = *found;
  return pattern;
}

}  // namespace hfisim
