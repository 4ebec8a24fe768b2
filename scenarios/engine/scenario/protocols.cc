#include "hfisim/scenarios/engine/scenario/protocols.h"

#include <array>

#include "hfisim/host/psm/protocol.h"

namespace hfisim {

std::span<const Protocol* const> protocols() {
  static const std::array registered{&psm::protocol()};
  return registered;
}

}  // namespace hfisim
