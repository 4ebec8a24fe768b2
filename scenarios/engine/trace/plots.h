// The report's plots, folded into a bounded number of columns as the run goes.
//
// Their clock counts busy time: it skips each long silence, so that a timeout of seconds leaves
// microseconds of traffic their room. A column keeps a level's extremes, so no peak is lost.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "hfisim/base/time.h"
#include "hfisim/scenarios/engine/input/value.h"

namespace hfisim {

class Plots {
 public:
  static constexpr std::size_t kMostColumns = 400;
  /// A plot of more nodes has lines only for those that went furthest, and one for all together.
  static constexpr std::size_t kMostLines = 16;

  /// What a column keeps of the values in it.
  enum class Fold { kHighest, kLowest, kSum };

  explicit Plots(Duration least_silence) : least_silence_(least_silence) {}

  /// Something happens. Returns the busy time.
  Duration advance(Instant now);
  /// A level that holds from the last advance() until it is set again. `name` is a literal.
  void set(std::string_view name, Fold fold, std::uint32_t node, std::uint64_t value,
           std::uint64_t capacity);
  /// Adds to a sum at a time that advance() has returned.
  void add(std::string_view name, std::uint32_t node, Duration busy_time, std::uint64_t amount);
  /// Shares an amount evenly over a stretch of the run's time, which advance() has reached.
  void spread(std::string_view name, std::uint32_t node, Instant from, Instant until,
              std::uint64_t amount);

  /// Times are counted from `origin`. A level is -1 where it is not yet known.
  [[nodiscard]] Table finish(Instant origin);

 private:
  struct Column {
    Instant start;
    Instant silence_start;
    Duration silence{0};  ///< the longest
  };
  struct Line {
    std::vector<std::int64_t> columns;
    std::int64_t present = 0;  ///< what later columns start from
    std::uint64_t capacity = 0;
  };
  struct Plot {
    Fold fold = Fold::kSum;
    std::map<std::uint32_t, Line> lines;  ///< by node

    [[nodiscard]] Table as_plain_data(std::size_t columns) const;
  };

  void halve_columns();

  Duration least_silence_;
  Duration column_width_ = std::chrono::nanoseconds{1};
  Duration busy_time_{0};
  Instant last_;
  std::int64_t steps_ = 0;
  std::vector<Column> columns_;
  std::map<std::string_view, Plot> plots_;
};

}  // namespace hfisim
