#include "hfisim/host/common/probing.h"

#include "hfisim/base/errors.h"

namespace hfisim {

void Probing::discard(std::uint64_t /*claim*/, Instant /*now*/) {
  throw InputError("this protocol cannot discard a message");
}

void Cancelling::cancel_send(OperationId /*id*/, Instant /*now*/) {
  throw InputError("this protocol cannot cancel a send");
}

}  // namespace hfisim
