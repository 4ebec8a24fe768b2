#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace hfisim {

/// Bytes as logs and Wireshark print them: "c1 00 80", "c1:00:80", "0xc1, 0x00" or "0xC10080".
/// Throws InputError with the cause.
[[nodiscard]] std::vector<std::uint8_t> parse_hex(std::string_view text);

}  // namespace hfisim
