#include "hfisim/scenarios/engine/exec/client_memory.h"

#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include "hfisim/base/errors.h"

namespace hfisim::exec {

void throw_cannot(const char* deed) {
  throw CheckFailure("exec", fmt::format("hfisim cannot {}: {}", deed, std::strerror(errno)));
}

SharedPages::SharedPages(std::size_t size)
    : file_(memfd_create("hfisim-context", MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
  void* start = MAP_FAILED;
  if (file() >= 0 && ftruncate(file(), static_cast<off_t>(size)) == 0 &&
      fcntl(file(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0) {
    start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file(), 0);
  }
  if (start == MAP_FAILED) throw_cannot("make the memory of another context");
  bytes_ = {static_cast<std::uint8_t*>(start), size};
}

SharedPages::~SharedPages() { munmap(bytes_.data(), bytes_.size()); }

}  // namespace hfisim::exec
