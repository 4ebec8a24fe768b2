// Chooses, in bounded memory, the rows of a run that its report can show.
//
// A short run is kept whole. Of a long one it keeps the beginning, the end, and the rows around the
// first few occurrences of each kind of trouble, so that a rare cause survives among common noise.
// Every other row is counted.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "hfisim/scenarios/engine/trace/ladder_rows.h"

namespace hfisim {

class Ladder {
 public:
  static constexpr std::size_t kOpeningRows = 1500;
  static constexpr std::size_t kMiddleRows = 3500;
  static constexpr std::size_t kRecentRows = 4000;

  /// `on_final` sees each row once, when it can change no more.
  explicit Ladder(std::function<void(const LadderRow&)> on_final);

  /// Packets come in the order of their ids.
  void add(LadderRow row);
  /// Null if the packet is no longer among the recent rows. Valid until the next add().
  [[nodiscard]] LadderRow* recent(std::uint64_t id);
  /// Counts a recent packet, or for id 0 the last row, as an occurrence of a kind of trouble.
  void highlight(std::uint64_t id, std::string_view kind);

  /// The rows in order, and between them the counts of those left out.
  [[nodiscard]] List finish(Instant origin);

 private:
  /// 1 for the first burst of its kind, 2 for the second, and so on.
  using Rank = std::uint64_t;
  static constexpr Rank kUnremarkable = std::numeric_limits<Rank>::max();
  static constexpr std::size_t kContextRows = 12;

  struct Recent {
    LadderRow row;
    std::uint64_t last_id = 0;  ///< its own, or else the last one before it
    Rank rank = kUnremarkable;
  };
  struct Kept {
    LeftOutRows before;
    LadderRow row;
    Rank rank = kUnremarkable;  ///< the best of its context
  };
  struct Bursts {
    Rank count = 0;
    std::uint64_t end_position = 0;
  };

  [[nodiscard]] Recent* find(std::uint64_t id);
  void retire_oldest();
  void keep(LadderRow row, Rank rank);
  void thin_out();

  std::function<void(const LadderRow&)> on_final_;
  std::deque<Recent> recent_;
  std::uint64_t retired_ = 0;
  std::array<Rank, kContextRows> retired_ranks_{};  ///< a ring of the last few
  std::map<std::string, Bursts, std::less<>> bursts_;
  std::vector<Kept> kept_;
  LeftOutRows left_out_;  ///< since the last kept row
  Rank worst_kept_ = kUnremarkable;
};

}  // namespace hfisim
