// All that the kernel driver needs of an HFI, whether that is simulated or made of software.
#pragma once

#include <cstdint>

namespace hfisim {

class Chip {
 public:
  virtual ~Chip() = default;
  /// Posted: it takes effect in order, but perhaps later. It must not call back into the kernel.
  virtual void write(std::uint32_t address, std::uint64_t value) = 0;
  /// Returns once earlier writes, and the memory writes of earlier packets, have landed. The kernel
  /// reads only on behalf of a process, and may be entered again meanwhile for another.
  virtual std::uint64_t read(std::uint32_t address) = 0;
};

}  // namespace hfisim
