#include "hfisim/scenarios/engine/scenario/protocols.h"

#include <array>

#include "hfisim/host/ch3/protocol.h"
#include "hfisim/host/psm/protocol.h"
#include "hfisim/host/rudp/protocol.h"
#include "hfisim/host/rxd/protocol.h"
#include "hfisim/host/rxr/protocol.h"

namespace hfisim {

std::span<const Registration> protocols() {
  static const std::array registered{
      Registration{&psm::protocol(), NicKind::kHfi},
      Registration{&rudp::protocol(), NicKind::kUsnic},
      Registration{&rxd::protocol(), NicKind::kHfi},
      Registration{&rxr::protocol(), NicKind::kHfi},
      Registration{&ch3::protocol(), NicKind::kHfi},
  };
  return registered;
}

}  // namespace hfisim
