// The CRC-32 of Ethernet and gzip: reflected, with the polynomial 0xEDB88320.
#pragma once

#include <cstdint>

#include "hfisim/base/bytes.h"

namespace hfisim {

/// `so_far` is the result for the bytes before these.
[[nodiscard]] std::uint32_t crc32(ConstBytes bytes, std::uint32_t so_far = 0);

}  // namespace hfisim
