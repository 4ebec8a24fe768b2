// How many NAKs a go-back-N receiver can have had cause to send for one PSN (GBN-12).
//
// A gap or an eager overflow draws one, and each probe draws one. One more can be left over: a NAK
// carries `expected` as it is when it leaves (GBN-13), so if the missing packet comes first, the
// NAK for that gap names a later PSN. That takes packets that were passed out of order.
#pragma once

#include <algorithm>
#include <cstdint>

#include "hfisim/scenarios/wire_check/move.h"

namespace hfisim::wire_check {

class NakBudget {
 public:
  enum class Verdict { kAllowed, kNoCause, kOneTooMany };

  /// Packets arrive in the order passed, but the next one may still overtake one that was `held`.
  void pass_data(Position position, bool held) {
    if (position <= latest_ || held) disorder_ = std::max({disorder_, latest_, position});
    latest_ = position;
    highest_ = std::max(highest_, position);
  }

  void pass_probe(Position position) {
    ++probes_;
    ever_probed_ = true;
    highest_probe_ = std::max(highest_probe_, position);
    latest_ = std::max(latest_, position);
  }

  /// An explicit ACK replaces a NAK that was waiting, unless it answers a probe.
  void send_ack(Position position) {
    if (position > disorder_ && !ever_probed_) disorder_ = kNone;
    if (position > highest_probe_) probes_ = 0;
  }

  /// `refusals`: the times that the packet at `position` may have been un-accepted (TID-37). Each
  /// draws a NAK, and lets the packets behind it draw another.
  [[nodiscard]] Verdict send_nak(Position position, std::uint32_t refusals) {
    if (position > highest_probe_) probes_ = 0;
    if (position != gap_) {
      gap_ = position;
      sent_ = 0;
      allowed_ = disorder_ != kNone ? 1 : 0;
      if (position > disorder_) disorder_ = kNone;
    }
    const std::uint32_t causes = allowed_ + (highest_ >= position ? 1 : 0) + 2 * refusals;
    if (sent_ >= causes) {
      if (probes_ == 0) return sent_ == 0 ? Verdict::kNoCause : Verdict::kOneTooMany;
      --probes_;
      ++allowed_;
    }
    ++sent_;
    return Verdict::kAllowed;
  }

 private:
  static constexpr Position kNone = -1;

  Position latest_ = kNone;    ///< the packet passed last, or a probe since that names a later one
  Position highest_ = kNone;   ///< of the packets passed
  Position disorder_ = kNone;  ///< the highest that an earlier one has followed
  Position highest_probe_ = kNone;
  Position gap_ = kNone;  ///< of the last NAK
  std::uint32_t sent_ = 0;
  std::uint32_t allowed_ = 0;
  std::uint32_t probes_ = 0;  ///< passed, and perhaps unanswered
  bool ever_probed_ = false;
};

}  // namespace hfisim::wire_check
