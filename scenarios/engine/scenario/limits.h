// What a scenario may ask for. Anything more is refused before time starts.
#pragma once

#include <cstdint>

namespace hfisim::limits {

inline constexpr std::uint32_t kNodes = 1024;
inline constexpr std::uint64_t kMessageBytes = std::uint64_t{1} << 30;
inline constexpr std::uint64_t kMessagesPerEntry = 1'000'000'000;
inline constexpr std::uint32_t kOutstanding = 1'000'000;
inline constexpr std::uint32_t kSegments = 1024;
/// With any framing, this stays within the 16 KiB that a link carries.
inline constexpr std::uint32_t kInjectedBytes = 16'000;
/// Message buffers and NIC memory together.
inline constexpr std::uint64_t kMemoryBytes = std::uint64_t{16} << 30;

}  // namespace hfisim::limits
