// Puts the counters of a NIC's parts into one list.
#pragma once

#include <initializer_list>

#include "hfisim/base/named_values.h"

namespace hfisim {

[[nodiscard]] inline NamedValues joined(std::initializer_list<NamedValues> parts) {
  NamedValues all;
  for (const NamedValues& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

}  // namespace hfisim
