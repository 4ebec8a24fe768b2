// The short account of what went wrong in a run and how it recovered. Repeats are folded, and of a
// long story only the beginning and the end are kept.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "hfisim/base/events.h"
#include "hfisim/base/time.h"

namespace hfisim {

struct StoryLine {
  Duration when;
  std::string text;  ///< it begins with the time
};

class Story {
 public:
  enum class Subject { kNode, kNic, kFault };

  void tell(Instant when, Subject subject, std::size_t number, const EventKind& kind,
            const EventValues& values);
  void tell_fault(Instant when, std::size_t rule, std::string deed);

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
    std::uint64_t repeats = 0;
  };

  void add(Line line);

  std::deque<Line> lines_;
  std::uint64_t omitted_ = 0;
};

}  // namespace hfisim
