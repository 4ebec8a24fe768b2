#include "hfisim/scenarios/engine/trace/ladder.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace hfisim {
namespace {

// One loss makes many resends, which count as one occurrence if they come within this many rows.
constexpr std::uint64_t kBurstRows = 32;
constexpr std::uint64_t kMostBurstsOfAKind = 256;

}  // namespace

Ladder::Ladder(std::function<void(const LadderRow&)> on_final) : on_final_(std::move(on_final)) {
  retired_ranks_.fill(kUnremarkable);
}

void Ladder::add(LadderRow row) {
  const std::uint64_t last_id = row.id != 0 || recent_.empty() ? row.id : recent_.back().last_id;
  recent_.push_back({std::move(row), last_id});
  if (recent_.size() > kRecentRows) retire_oldest();
}

Ladder::Recent* Ladder::find(std::uint64_t id) {
  const auto found = std::ranges::lower_bound(recent_, id, {}, &Recent::last_id);
  return id != 0 && found != recent_.end() && found->row.id == id ? &*found : nullptr;
}

LadderRow* Ladder::recent(std::uint64_t id) {
  Recent* const found = find(id);
  return found != nullptr ? &found->row : nullptr;
}

void Ladder::highlight(std::uint64_t id, std::string_view kind) {
  Recent* const found = id == 0 ? &recent_.back() : find(id);
  if (found == nullptr) return;
  auto known = bursts_.find(kind);
  if (known == bursts_.end()) known = bursts_.emplace(kind, Bursts{}).first;
  Bursts& bursts = known->second;
  if (const std::uint64_t position = retired_ + recent_.size(); position >= bursts.end_position) {
    bursts = {bursts.count + 1, position + kBurstRows};
  }
  found->rank = std::min(found->rank, bursts.count);
}

void Ladder::retire_oldest() {
  Rank rank = std::ranges::min(retired_ranks_);
  for (const Recent& near : recent_ | std::views::take(kContextRows + 1)) {
    rank = std::min(rank, near.rank);
  }
  Recent& oldest = recent_.front();
  retired_ranks_.at(retired_ % kContextRows) = oldest.rank;
  on_final_(oldest.row);
  keep(std::move(oldest.row), retired_++ < kOpeningRows ? 0 : rank);
  recent_.pop_front();
  while (kept_.size() >= kOpeningRows + kMiddleRows && worst_kept_ > 1) thin_out();
}

void Ladder::keep(LadderRow row, Rank rank) {
  if (rank <= worst_kept_ && kept_.size() < kOpeningRows + kMiddleRows) {
    kept_.push_back({std::exchange(left_out_, {}), std::move(row), rank});
  } else {
    left_out_.add(row);
  }
}

void Ladder::thin_out() {
  worst_kept_ = worst_kept_ == kUnremarkable ? kMostBurstsOfAKind : worst_kept_ * 3 / 4;
  const LeftOutRows since_last = std::exchange(left_out_, {});
  for (Kept& kept : std::exchange(kept_, {})) {
    left_out_.add(kept.before);
    keep(std::move(kept.row), kept.rank);
  }
  left_out_.add(since_last);
}

List Ladder::finish(Instant origin) {
  List rows;
  const auto add_count = [&](const LeftOutRows& left_out) {
    if (!left_out.empty()) rows.push_back({left_out.as_plain_data(origin)});
  };
  for (const Kept& kept : kept_) {
    add_count(kept.before);
    rows.push_back({kept.row.as_plain_data(origin)});
  }
  add_count(left_out_);
  for (const Recent& recent : recent_) {
    on_final_(recent.row);
    rows.push_back({recent.row.as_plain_data(origin)});
  }
  return rows;
}

}  // namespace hfisim
