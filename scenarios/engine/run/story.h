// The short account of what went wrong in a run and how it recovered. Repeats are folded, and of a
// long story only the beginning and the end are kept.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "hfisim/base/events.h"
#include "hfisim/base/time.h"

namespace hfisim {

struct StoryLine {
  Duration when;
  std::string text;  ///< it begins with the time
};

/// The event's words, without their subject.
[[nodiscard]] std::string spell_event(const EventKind& kind, const EventValues& values);

class Story {
 public:
  enum class Subject { kNode, kNic, kFault };

  void tell(Instant when, Subject subject, std::size_t number, const EventKind& kind,
            const EventValues& values);
  void tell_fault(Instant when, std::size_t rule, std::string deed);
  /// What follows from a fault's firing, and is no firing itself.
  void tell_sequel(Instant when, std::size_t rule, std::string deed);

  /// An event, or a fault's firing.
  struct Happening {
    Instant when;
    Subject subject = Subject::kNode;
    std::size_t number = 0;
    const EventKind* kind = nullptr;  ///< null for a fault
    EventValues values{};
  };
  /// `listener` hears of all that is told, with nothing folded or left out.
  void listen(std::function<void(const Happening&)> listener) {
    listeners_.push_back(std::move(listener));
  }

  /// Times are counted from `origin`.
  [[nodiscard]] std::vector<StoryLine> lines(Instant origin) const;

 private:
  struct Line {
    Instant when;
    Instant last_repeat;
    Subject subject = Subject::kNode;
    std::size_t number = 0;
    const EventKind* kind = nullptr;  ///< null for a fault, which has its deed instead
    EventValues values{};
    std::string deed;
    bool is_sequel = false;
    std::uint64_t repeats = 0;
  };

  void add(Line line);

  std::vector<std::function<void(const Happening&)>> listeners_;
  std::deque<Line> lines_;
  std::uint64_t omitted_ = 0;
};

}  // namespace hfisim
