// A hash of all that a run did, and when. It shows a difference; it does not resist an adversary.
#pragma once

#include <cstdint>

#include "hfisim/base/bytes.h"
#include "hfisim/base/random.h"

namespace hfisim {

class Digest {
 public:
  void add(std::uint64_t word) { state_ = std::rotl((state_ ^ word) * 0x9E3779B97F4A7C15, 29); }

  void add(ConstBytes bytes) {
    for (; bytes.size() >= sizeof state_; bytes = bytes.subspan(sizeof state_)) {
      add(load<std::uint64_t>(bytes.data()));
    }
    for (const std::uint8_t byte : bytes) add(byte);
  }

  [[nodiscard]] std::uint64_t value() const { return mix_bits(state_); }

 private:
  std::uint64_t state_ = 1;
};

}  // namespace hfisim
