#include "hfisim/scenarios/engine/trace/plots.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

namespace hfisim {
namespace {

constexpr std::int64_t kUnknown = -1;

std::int64_t combine(Plots::Fold fold, std::int64_t a, std::int64_t b) {
  if (fold == Plots::Fold::kSum) return a + b;
  const bool both_known = a != kUnknown && b != kUnknown;
  return fold == Plots::Fold::kLowest && both_known ? std::min(a, b) : std::max(a, b);
}

std::int64_t nothing(Plots::Fold fold) { return fold == Plots::Fold::kSum ? 0 : kUnknown; }

Value as_list(const std::vector<std::int64_t>& numbers) {
  List list;
  for (const std::int64_t number : numbers) list.emplace_back().data = number;
  return {std::move(list)};
}

}  // namespace

Duration Plots::advance(Instant now) {
  if (columns_.empty()) columns_.push_back({.start = last_ = now});
  if (now <= last_) return busy_time_;
  Duration step = now - last_;
  if (step >= least_silence_) {
    Column& column = columns_.back();
    if (step > column.silence) column = {column.start, last_, step};
    step = std::max(busy_time_ / (steps_ + 1), Duration{std::chrono::nanoseconds{1}});
  }
  last_ = now;
  ++steps_;
  busy_time_ += step;
  while (column_width_ * std::ssize(columns_) <= busy_time_) {
    if (columns_.size() == kMostColumns) {
      halve_columns();
    } else {
      columns_.push_back({.start = now - (busy_time_ - column_width_ * std::ssize(columns_))});
    }
  }
  return busy_time_;
}

void Plots::halve_columns() {
  constexpr std::size_t kHalf = kMostColumns / 2;
  for (std::size_t index = 0; index < kHalf; ++index) {
    const Column first = columns_[2 * index];
    columns_[index] = std::ranges::max(first, columns_[2 * index + 1], {}, &Column::silence);
    columns_[index].start = first.start;
  }
  columns_.resize(kHalf);
  column_width_ *= 2;
  for (auto& [name, plot] : plots_) {
    for (auto& [node, line] : plot.lines) {
      std::vector<std::int64_t>& values = line.columns;
      values.resize(kMostColumns, line.present);
      for (std::size_t index = 0; index < kHalf; ++index) {
        values[index] = combine(plot.fold, values[2 * index], values[2 * index + 1]);
      }
      values.resize(kHalf);
    }
  }
}

void Plots::set(std::string_view name, Fold fold, std::uint32_t node, std::uint64_t value,
                std::uint64_t capacity) {
  Plot& plot = plots_.try_emplace(name, Plot{fold}).first->second;
  Line& line = plot.lines.try_emplace(node, Line{.present = kUnknown}).first->second;
  line.columns.resize(columns_.size(), line.present);
  line.present = static_cast<std::int64_t>(value);
  line.columns.back() = combine(fold, line.columns.back(), line.present);
  line.capacity = capacity;
}

void Plots::add(std::string_view name, std::uint32_t node, Duration busy_time,
                std::uint64_t amount) {
  std::vector<std::int64_t>& sums = plots_[name].lines[node].columns;
  sums.resize(columns_.size());
  sums.at(busy_time / column_width_) += static_cast<std::int64_t>(amount);
}

void Plots::spread(std::string_view name, std::uint32_t node, Instant from, Instant until,
                   std::uint64_t amount) {
  std::vector<std::int64_t>& sums = plots_[name].lines[node].columns;
  sums.resize(columns_.size());
  auto next =
      std::ranges::upper_bound(columns_.begin() + 1, columns_.end(), from, {}, &Column::start);
  const auto sum_before = [&](auto column) -> std::int64_t& {
    return sums[column - columns_.begin() - 1];
  };
  std::int64_t given = 0;
  for (; next != columns_.end() && next->start < until; ++next) {
    const double share = std::chrono::duration<double>(next->start - from) / (until - from);
    const std::int64_t due = std::llround(share * static_cast<double>(amount));
    sum_before(next) += due - std::exchange(given, due);
  }
  sum_before(next) += static_cast<std::int64_t>(amount) - given;
}

Table Plots::Plot::as_plain_data(std::size_t columns) const {
  const auto combined = [this](std::int64_t a, std::int64_t b) { return combine(fold, a, b); };
  std::vector<std::int64_t> all(columns, nothing(fold));
  std::vector<std::pair<std::int64_t, std::uint32_t>> furthest_first;
  for (const auto& [node, line] : lines) {
    std::ranges::transform(all, line.columns, all.begin(), combined);
    const std::int64_t extreme =
        std::accumulate(line.columns.begin(), line.columns.end(), nothing(fold), combined);
    furthest_first.emplace_back(fold == Fold::kLowest ? extreme : -extreme, node);
  }
  std::ranges::sort(furthest_first);
  furthest_first.resize(std::min(furthest_first.size(), kMostLines));

  List shown;
  for (const auto& [extreme, node] : furthest_first) {
    const Line& line = lines.at(node);
    Table one{{"node", integer(node)}, {"capacity", integer(line.capacity)}};
    one.push_back({"values", as_list(line.columns)});
    shown.push_back({std::move(one)});
  }
  Table plot{{"is_supply", {fold == Fold::kLowest}}, {"nodes", integer(lines.size())}};
  plot.push_back({"all", as_list(all)});
  plot.push_back({"lines", {std::move(shown)}});
  return plot;
}

Table Plots::finish(Instant origin) {
  std::vector<std::int64_t> edges;
  List silences;
  for (const auto& [start, silence_start, silence] : columns_) {
    if (silence > Duration{0}) {
      silences.push_back(
          as_list({std::ssize(edges), (silence_start - origin).count(), silence.count()}));
    }
    edges.push_back((start - origin).count());
  }
  edges.push_back((last_ - origin).count());

  Table plots;
  for (auto& [name, plot] : plots_) {
    for (auto& [node, line] : plot.lines) line.columns.resize(columns_.size(), line.present);
    plots.push_back({std::string(name), {plot.as_plain_data(columns_.size())}});
  }
  Table data;
  data.push_back({"edges", as_list(edges)});
  data.push_back({"silences", {std::move(silences)}});
  data.push_back({"plots", {std::move(plots)}});
  return data;
}

}  // namespace hfisim
