// Functional coverage: named bins, counted where the thing happens. Sampling never changes a run.
//
//   COVER(events, kAck, "stale");                         a label, checked when it is compiled
//   COVER(events, kAck, "stale", is_dma);                 a bool, enum or number: its place
//   COVER(events, kAck, {{all, "all"}, {some, "some"}});  the first that holds; if none, no bin
//   COVER(events, kAck, {{all, "all"}, "some"});          the same, with a last resort
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>
#include <vector>

#include "hfisim/base/errors.h"
#include "hfisim/base/events.h"

/// A macro, so that a run without coverage pays for the test and evaluates no label.
#define COVER(sink, group, ...)                    \
  do {                                             \
    if ((sink).coverage != nullptr) [[unlikely]]   \
      (sink).coverage->sample<group>(__VA_ARGS__); \
  } while (false)

namespace hfisim {

/// Bins that no stimulus can reach in a correct design. To hit one is a failure.
struct IllegalBins {
  /// A glob for each axis, joined by dots, with | between alternatives: "eager|ib.*".
  std::string_view pattern;
  std::string_view reason;
};

/// Declare each as an `inline constexpr` object. It has a bin for each combination of labels,
/// named "unit.group.label.label". Names are for ever, since saved regressions hold them.
struct CoverGroup {
  std::string_view name;
  std::string_view rules;  ///< ids or "page#section" of docs/spec, with a space between two
  std::string_view meaning;
  std::array<std::string_view, 3> axes;  ///< each has its labels, with a space between two
  std::array<IllegalBins, 5> illegal;

  /// 1 for an axis that the group lacks.
  [[nodiscard]] constexpr std::uint32_t labels(std::size_t axis) const {
    std::uint32_t count = 1;
    for (const char letter : axes[axis]) count += letter == ' ' ? 1 : 0;
    return count;
  }

  [[nodiscard]] consteval std::uint32_t place_of(std::size_t axis, std::string_view label) const {
    std::string_view rest = axes[axis];
    for (std::uint32_t place = 0;; ++place) {
      const std::size_t end = rest.find(' ');
      if (rest.substr(0, end) == label) return place;
      if (end == std::string_view::npos) throw "the axis has no such label";
      rest.remove_prefix(end + 1);
    }
  }
};

/// One label of a group's axis, or none.
template <const CoverGroup& Group, std::size_t Axis = 0>
class CoverLabel {
 public:
  static constexpr std::uint32_t kCount = Group.labels(Axis);

  struct Name {
    consteval Name(const char* label) : place(Group.place_of(Axis, label)) {}
    std::uint32_t place;
  };
  struct Case {
    constexpr Case(bool condition, Name name) : holds(condition), place(name.place) {}
    consteval Case(const char* label) : place(Group.place_of(Axis, label)) {}
    bool holds = true;
    std::uint32_t place;
  };

  constexpr CoverLabel() : place_(0) { static_assert(Group.axes[Axis].empty(), "give a label"); }
  consteval CoverLabel(const char* label) : place_(Group.place_of(Axis, label)) {}
  template <class T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  CoverLabel(T place) : place_(static_cast<std::uint32_t>(place)) {
    ensure(place_ < kCount, "a coverage axis has a label for each value");
  }
  CoverLabel(std::initializer_list<Case> cases) {
    for (const Case& next : cases) {
      if (next.holds && is_none()) place_ = next.place;
    }
  }

  [[nodiscard]] bool is_none() const { return place_ == kCount; }
  [[nodiscard]] std::uint32_t place() const { return place_; }

 private:
  std::uint32_t place_ = kCount;
};

/// Gives a group its bins as the program starts. The code that samples a group is what enrols it,
/// so a program has the groups of just the parts that it links.
struct EnrolledGroup {
  explicit EnrolledGroup(const CoverGroup& enrolled) noexcept;
  /// The newest, from which `previous` leads to all the rest.
  [[nodiscard]] static const EnrolledGroup* last();

  const CoverGroup& group;
  const EnrolledGroup* previous;
  std::uint32_t first_bin;  ///< its bins follow, with the last axis changing fastest
  std::uint32_t end_bin;
};

template <const CoverGroup& Group>
inline const EnrolledGroup kEnrolled{Group};

/// The hits of one run, over all its nodes and NICs.
class Coverage {
 public:
  Coverage();

  template <const CoverGroup& Group>
  void sample(CoverLabel<Group, 0> first, CoverLabel<Group, 1> second = {},
              CoverLabel<Group, 2> third = {}) {
    if (first.is_none() || second.is_none() || third.is_none()) return;
    const std::uint32_t row = first.place() * second.kCount + second.place();
    ++hits_[kEnrolled<Group>.first_bin + row * third.kCount + third.place()];
  }

  [[nodiscard]] const std::vector<std::uint64_t>& hits() const { return hits_; }

 private:
  std::vector<std::uint64_t> hits_;
};

}  // namespace hfisim
