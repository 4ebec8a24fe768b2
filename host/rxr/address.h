// What one endpoint gives another out of band (docs/spec/rxr.md, Addresses).
#pragma once

#include <cstdint>

#include "hfisim/host/common/protocol.h"
#include "hfisim/host/rxr/wire.h"

namespace hfisim::rxr {

struct Address {
  RawAddress raw;
  std::uint32_t host = 0;
  std::uint32_t first_message_id = 0;
  DatagramAddress device;
  DatagramAddress shared_memory;  ///< empty if it has none

  static Address of(const StackEnvironment& node, std::uint32_t connid,
                    std::uint32_t first_message_id);
  [[nodiscard]] EndpointAddress encode() const;
  /// Throws InputError.
  static Address decode(ConstBytes bytes);
};

}  // namespace hfisim::rxr
