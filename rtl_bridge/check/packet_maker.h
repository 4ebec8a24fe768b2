// Random packets that aim at the edges of the state as it is: the next sequence number, the last
// byte of a buffer, the seam of a TID pair.
#pragma once

#include <deque>

#include "hfisim/rtl_bridge/check/traffic.h"

namespace hfisim::check {

class PacketMaker {
 public:
  /// `state` and `in_flight` follow the core: what has retired, and the packets that have not.
  PacketMaker(std::uint64_t seed, const ReceiveLogic& state, const std::deque<Arrival>& in_flight)
      : dice_(seed, "check.packets"), state_(state), in_flight_(in_flight) {}

  [[nodiscard]] Arrival next(const Episode& episode);

 private:
  [[nodiscard]] std::uint32_t any_length();
  void make_eager(Header& header, const ContextView& context);
  void make_expected(Header& header, const ContextView& context, const Episode& episode);
  void choose_psn(Header& header, const ContextView& context, const Episode& episode);
  void damage(Arrival& arrival);

  Dice dice_;
  const ReceiveLogic& state_;
  const std::deque<Arrival>& in_flight_;
  std::uint32_t context_ = 0;
  std::uint32_t flow_ = 0;
};

}  // namespace hfisim::check
