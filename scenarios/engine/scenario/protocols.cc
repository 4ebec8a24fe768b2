#include "hfisim/scenarios/engine/scenario/protocols.h"

#include <array>

#include "hfisim/host/psm/protocol.h"
#include "hfisim/host/rudp/protocol.h"

namespace hfisim {

std::span<const Registration> protocols() {
  static const std::array registered{
      Registration{&psm::protocol(), NicKind::kHfi},
      Registration{&rudp::protocol(), NicKind::kUsnic},
  };
  return registered;
}

}  // namespace hfisim
