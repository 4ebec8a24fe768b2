#include "hfisim/base/crc32.h"

#include <isa-l/crc.h>

namespace hfisim {

std::uint32_t crc32(ConstBytes bytes, std::uint32_t so_far) {
  return bytes.empty() ? so_far : crc32_gzip_refl(so_far, bytes.data(), bytes.size());
}

}  // namespace hfisim
