// Reading a word that the NIC or the kernel may be writing from another thread or device.
#pragma once

#include <bit>
#include <concepts>

#include "hfisim/base/bytes.h"

namespace hfisim {

/// Orders this load before later reads of the bytes that the word announces.
template <std::unsigned_integral T>
T load_acquire(const T* word) {
  // std::atomic_ref cannot refer to read-only memory before C++26.
  return in_byte_order<std::endian::little>(__atomic_load_n(word, __ATOMIC_ACQUIRE));
}

}  // namespace hfisim
