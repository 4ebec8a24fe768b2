// A Sighting's claim is the handle of its message, with an index from 1 so that 0 is never one.
#pragma once

#include <cstdint>

#include "hfisim/host/common/pool.h"

namespace hfisim {

inline std::uint64_t claim_of(const Pooled& message) {
  return std::uint64_t{message.handle().reuse} << 32 | (message.handle().index + 1);
}

inline Handle handle_of_claim(std::uint64_t claim) {
  return {static_cast<std::uint32_t>(claim) - 1, static_cast<std::uint32_t>(claim >> 32)};
}

}  // namespace hfisim
