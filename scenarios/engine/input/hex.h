#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "hfisim/base/bytes.h"

namespace hfisim {

/// Bytes as logs and Wireshark print them: "c1 00 80", "c1:00:80", "0xc1, 0x00" or "0xC10080".
/// Throws InputError with the cause.
[[nodiscard]] std::vector<std::uint8_t> parse_hex(std::string_view text);

[[nodiscard]] std::string to_hex(ConstBytes bytes);

}  // namespace hfisim
