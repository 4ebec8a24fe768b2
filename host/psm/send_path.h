// What every flow of an endpoint sends through.
#pragma once

#include "hfisim/host/psm/block_pool.h"
#include "hfisim/host/psm/context.h"
#include "hfisim/host/psm/transmitter.h"

namespace hfisim::psm {

struct SendPath {
  explicit SendPath(Context& shared) : context(shared), blocks(shared), transmitter(shared) {}

  Context& context;
  BlockPool blocks;
  Transmitter transmitter;
};

}  // namespace hfisim::psm
