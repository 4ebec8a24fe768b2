// Byte ranges, sizes, and integers stored in a stated byte order.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace hfisim {

using Bytes = std::span<std::uint8_t>;
using ConstBytes = std::span<const std::uint8_t>;

/// Where a NIC sees host memory. It is never a host pointer.
using BusAddress = std::uint64_t;

inline constexpr std::uint32_t kDwordBytes = 4;
inline constexpr std::uint32_t kKiB = 1024;
inline constexpr std::uint32_t kMiB = 1024 * kKiB;
inline constexpr std::uint32_t kPageBytes = 4 * kKiB;

template <std::unsigned_integral T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

template <std::unsigned_integral T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

template <std::endian Order, std::unsigned_integral T>
constexpr T in_byte_order(T value) {
  if constexpr (Order == std::endian::native || sizeof(T) == 1) {
    return value;
  } else if constexpr (sizeof(T) == 2) {
    return __builtin_bswap16(value);
  } else if constexpr (sizeof(T) == 4) {
    return __builtin_bswap32(value);
  } else {
    return __builtin_bswap64(value);
  }
}

template <std::unsigned_integral T, std::endian Order = std::endian::little>
T load(const std::uint8_t* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return in_byte_order<Order>(value);
}

template <std::unsigned_integral T, std::endian Order = std::endian::little>
void store(std::uint8_t* at, std::type_identity_t<T> value) {
  value = in_byte_order<Order>(value);
  std::memcpy(at, &value, sizeof value);
}

}  // namespace hfisim
