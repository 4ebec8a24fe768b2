// The rows of the report's ladder diagram, and the count of those that it leaves out.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hfisim/base/time.h"
#include "hfisim/scenarios/engine/input/value.h"

namespace hfisim {

enum class RowMark : std::uint8_t {
  kFault,
  kLost,
  kRhfError,
  kNak,
  kResend,
  kGeneration,
  kEvent,
};
inline constexpr std::array<std::string_view, 7> kRowMarkNames{
    "fault", "lost", "rhf", "nak", "resend", "generation", "event"};

struct Remark {
  RowMark mark = RowMark::kEvent;
  std::string label;  ///< "fault[0] drop", "TIDErr", or an event's name
  std::string text;
};

/// A packet, or else a note about node `src`, whose one remark says it all.
struct LadderRow {
  Instant when;
  std::uint64_t id = 0;     ///< 0 for a note, and for a packet from another process
  std::uint64_t about = 0;  ///< the packet that this one repeats, or that a note concerns
  std::uint32_t src = 0;
  std::uint32_t dst = 0;
  std::string_view opcode;  ///< empty for a note
  std::string summary;
  std::size_t size_bytes = 0;
  std::size_t field_names = 0;  ///< which list of names goes with `fields`
  std::vector<std::uint64_t> fields;
  std::optional<Instant> arrival;
  std::optional<std::uint64_t> rhf;
  std::vector<Remark> remarks;

  std::optional<std::uint64_t> generation;
  std::uint64_t last_resend = 0;
  /// For the plots: when it arrived on their clock, or else was sent.
  Duration busy_time{0};
  /// The payload that it has been good for, which came in between `inbound_from` and `arrival`.
  /// It includes a protocol's own payloads, and what a short receive cuts off.
  std::size_t good_bytes = 0;
  Instant inbound_from;

  [[nodiscard]] bool is_note() const { return opcode.empty(); }
  [[nodiscard]] bool has(RowMark mark) const;
  /// Times are counted from `origin`.
  [[nodiscard]] Table as_plain_data(Instant origin) const;
};

/// Consecutive rows of which only the numbers are kept.
class LeftOutRows {
 public:
  void add(const LadderRow& row);
  void add(const LeftOutRows& later);
  [[nodiscard]] bool empty() const { return !from_; }
  [[nodiscard]] Table as_plain_data(Instant origin) const;

 private:
  std::optional<Instant> from_;
  Instant until_;
  std::uint64_t first_id_ = 0;
  std::uint64_t last_id_ = 0;
  std::uint64_t notes_ = 0;
  std::map<std::string_view, std::uint64_t> by_opcode_;
  std::array<std::uint64_t, kRowMarkNames.size()> by_mark_{};  ///< of packets
};

}  // namespace hfisim
