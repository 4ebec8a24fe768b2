#include "hfisim/scenarios/engine/run/story.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include <fmt/core.h>

#include "hfisim/scenarios/engine/input/quantity.h"

namespace hfisim {
namespace {

constexpr std::size_t kOpeningLines = 12;
constexpr std::size_t kClosingLines = 8;
// One loss makes bursts from a NIC and its host in turn, which fold into a line each.
constexpr std::ptrdiff_t kFoldsWithinLines = 4;
constexpr Duration kFoldsWithin = std::chrono::microseconds{50};

}  // namespace

std::string spell_event(const EventKind& kind, const EventValues& values) {
  const auto& [first, second, third, fourth] = values;
  return fmt::format(fmt::runtime(kind.format), first, second, third, fourth);
}

void Story::tell(Instant when, Subject subject, std::size_t number, const EventKind& kind,
                 const EventValues& values) {
  for (const auto& listener : listeners_) listener({when, subject, number, &kind, values});
  add({when, when, subject, number, &kind, values});
}

void Story::tell_fault(Instant when, std::size_t rule, std::string deed) {
  for (const auto& listener : listeners_) listener({when, Subject::kFault, rule});
  add({when, when, Subject::kFault, rule, nullptr, {}, std::move(deed)});
}

void Story::tell_sequel(Instant when, std::size_t rule, std::string deed) {
  add({when, when, Subject::kFault, rule, nullptr, {}, std::move(deed), true});
}

void Story::add(Line line) {
  for (Line& earlier : lines_ | std::views::reverse | std::views::take(kFoldsWithinLines)) {
    const bool is_repeat = earlier.subject == line.subject && earlier.number == line.number &&
                           earlier.kind == line.kind && earlier.is_sequel == line.is_sequel;

    if (is_repeat && line.when - earlier.last_repeat <= kFoldsWithin) {
      earlier.last_repeat = line.when;
      ++earlier.repeats;
      return;
    }
  }
  if (lines_.size() == kOpeningLines + kClosingLines) {
    omitted_ += 1 + lines_[kOpeningLines].repeats;
    lines_.erase(lines_.begin() + kOpeningLines);
  }
  lines_.push_back(std::move(line));
}

std::vector<StoryLine> Story::lines(Instant origin) const {
  constexpr std::array kSubjects{"node {}", "NIC {}", "fault[{}]"};
  std::vector<StoryLine> told;
  for (const Line& line : lines_) {
    if (told.size() == kOpeningLines && omitted_ > 0) {
      told.push_back({told.back().when, fmt::format("{:>9}  {} more events", "...", omitted_)});
    }
    const char* const subject = kSubjects.at(static_cast<std::size_t>(line.subject));
    std::string text = fmt::format("{:>9}  {} ", spell_roughly(line.when - origin),
                                   fmt::format(fmt::runtime(subject), line.number));
    text += line.kind == nullptr ? line.deed : spell_event(*line.kind, line.values);
    if (line.repeats > 0) text += fmt::format(" (+{} more)", line.repeats);
    told.push_back({line.when - origin, std::move(text)});
  }
  return told;
}

}  // namespace hfisim
