#include "hfisim/scenarios/engine/trace/listener.h"

#include <array>

namespace hfisim {

std::string_view name_of(Gauge gauge) {
  constexpr std::array kNames{"header queue entries", "eager buffers in use", "PIO credits",
                              "send ring entries",    "free receive buffers", "packets sent",
                              "bytes verified"};
  return kNames.at(static_cast<std::size_t>(gauge));
}

}  // namespace hfisim
