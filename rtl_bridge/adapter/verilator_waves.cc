// Verilator's FST writer, with its calls to the C library watched.
#include <cerrno>
#include <cstdio>

#include <sys/mman.h>
#include <sys/stat.h>

#include "prelude.h"
#include "waves_error.h"

namespace hfisim::adapter {
namespace {

template <class Returned>
Returned watched(std::FILE* file, Returned returned) {
  if (waves_error == 0 && std::ferror(file) != 0) waves_error = errno != 0 ? errno : EIO;
  return returned;
}

int close_watched(std::FILE* file) {
  watched(file, std::fflush(file));
  return std::fclose(file);
}

/// The writer maps its files to read them back, and a page that never reached one is a SIGBUS.
void* map_safely(void* address, std::size_t bytes, int access, int flags, int file, off_t offset) {
  struct stat status{};
  const bool is_short = fstat(file, &status) != 0 || status.st_size < static_cast<off_t>(bytes);
  return is_short ? mmap(address, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                  : mmap(address, bytes, access, flags, file, offset);
}

}  // namespace
}  // namespace hfisim::adapter

// A stream remembers a failed write, and the writer flushes or closes each before it relies on it.
// NOLINTBEGIN(readability-identifier-naming)
#define fflush(file) hfisim::adapter::watched(file, fflush(file))
#define fclose hfisim::adapter::close_watched
#define mmap hfisim::adapter::map_safely
// NOLINTEND(readability-identifier-naming)

// NOLINTNEXTLINE(bugprone-suspicious-include): it must follow the prelude.
#include <verilated_fst_c.cpp>
