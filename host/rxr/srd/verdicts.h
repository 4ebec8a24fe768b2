// What became of each packet from one peer. A sequence number gets one verdict, which all its
// copies share, and 64 bits never wrap, so no copy is ever taken as new.
#pragma once

#include <cstdint>

#include "hfisim/host/rxr/srd/wire.h"

namespace hfisim::rxr::srd {

class Verdicts {
 public:
  /// No sender that keeps to kSpan can have sent it yet.
  [[nodiscard]] bool is_too_far(std::uint64_t sequence) const {
    return sequence >= first_missing_ + kSpan;
  }

  [[nodiscard]] bool has(std::uint64_t sequence) const {
    return sequence < first_missing_ || (sequence < end_ && (report_.delivered.test(sequence) ||
                                                             report_.refused.test(sequence)));
  }

  /// For a number that has none and is not too far.
  void give(std::uint64_t sequence, bool delivered) {
    for (; end_ <= sequence; ++end_) {
      report_.delivered.assign(end_, false);
      report_.refused.assign(end_, false);
    }
    (delivered ? report_.delivered : report_.refused).assign(sequence, true);
    while (has(first_missing_)) ++first_missing_;
  }

  [[nodiscard]] std::uint64_t end() const { return end_; }
  [[nodiscard]] const Report& report() const { return report_; }

 private:
  std::uint64_t first_missing_ = 0;
  std::uint64_t end_ = 0;
  Report report_;
};

}  // namespace hfisim::rxr::srd
