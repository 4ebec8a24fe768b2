// A request's name on the wire: its place in a pool, and how often that has been reused (CH3-W5).
#pragma once

#include "hfisim/base/errors.h"
#include "hfisim/host/common/handle_code.h"

namespace hfisim::ch3 {

using RequestId = HandleCode<22, 10>;

template <class T>
void check_id_is_left(const Pool<T>& pool) {
  if (pool.in_use() <= RequestId::Index::kMax) return;
  throw InputError(
      "outstanding: a CH3 endpoint has at most 4194304 open sends, and as many receives");
}

}  // namespace hfisim::ch3
