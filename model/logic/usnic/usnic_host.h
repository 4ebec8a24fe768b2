// Host memory, as the usNIC's logic reaches it.
#pragma once

#include "hfisim/base/layout/usnic.h"

namespace hfisim::usnic {

/// Writes land in the order in which they are made. No range is empty.
class Host {
 public:
  virtual ~Host() = default;
  virtual void read(BusAddress address, Bytes into) = 0;
  /// The bytes are part of the frame that is being received.
  virtual void write(BusAddress address, ConstBytes bytes) = 0;
  /// The byte with the colour must land last (VIC-6).
  virtual void write_completion(BusAddress address, const Entry& completion) = 0;
};

}  // namespace hfisim::usnic
