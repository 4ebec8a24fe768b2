// Datagram ports for the endpoints of one host, joined by memory. They lose, repeat and reorder
// nothing: a send to a full port is busy. No fault reaches them. A hub and its ports belong to one
// thread at a time.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "hfisim/driver/api/datagram_driver.h"

namespace hfisim {

class MemoryHub {
 public:
  MemoryHub();
  ~MemoryHub();

  /// The port lives as long as the hub. `wake` is called when a datagram arrives for it, or a port
  /// that it found full has room. `cpu`, if given, is charged for the port's copying.
  [[nodiscard]] DatagramDriver& open(std::function<void()> wake, DatagramDriver* cpu = nullptr);

 private:
  class Port;
  std::vector<std::unique_ptr<Port>> ports_;
};

}  // namespace hfisim
