// What every flow of an endpoint sends through.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "hfisim/host/psm/block_pool.h"
#include "hfisim/host/psm/context.h"
#include "hfisim/host/psm/path_rate.h"
#include "hfisim/host/psm/transmitter.h"

namespace hfisim::psm {

struct SendPath {
  explicit SendPath(Context& shared) : context(shared), blocks(shared), transmitter(shared) {}

  PathRate& rate_to(std::uint32_t lid) {
    return rates.try_emplace(lid, context, lid).first->second;
  }

  Context& context;
  BlockPool blocks;
  Transmitter transmitter;
  std::unordered_map<std::uint32_t, PathRate> rates;
};

}  // namespace hfisim::psm
