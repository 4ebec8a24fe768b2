#include "hfisim/driver/preload/sysfs.h"

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <string_view>

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/mman.h>

#include "hfisim/driver/preload/device.h"

namespace hfisim::preload {
namespace {

constexpr const char* kDevice = "/dev/hfi1_0";
constexpr const char* kUnitPath = "/sys/class/infiniband/hfi1_0";
constexpr std::string_view kUnit = kUnitPath;

// Programs look at the port before they open it, and only need it to be up.
constinit std::atomic<std::uint32_t> shown_lid = 1;
constinit std::atomic<std::uint32_t> shown_mtu_bytes = 10240;

struct File {
  const char* pattern;  ///< below the unit's folder
  const char* format;
  const std::atomic<std::uint32_t>* value = nullptr;
};

constexpr std::array<File, 14> kFiles{{
    {"/nctxts", "159\n"},
    {"/nfreectxts", "159\n"},
    {"/ports/1/state", "4: ACTIVE\n"},
    {"/ports/1/phys_state", "5: LinkUp\n"},
    {"/ports/1/rate", "100 Gb/sec (4X EDR)\n"},
    {"/ports/1/lid", "0x%x\n", &shown_lid},
    {"/ports/1/lid_mask_count", "0\n"},
    {"/ports/1/gids/0", "fe80:0000:0000:0000:0011:7501:0100:%04x\n", &shown_lid},
    {"/ports/1/pkeys/0", "0x8001\n"},
    {"/ports/1/vl2mtu/0", "%u\n", &shown_mtu_bytes},
    {"/ports/1/sl2sc/[0-9]", "0\n"},
    {"/ports/1/sl2sc/[1-3][0-9]", "0\n"},
    {"/ports/1/sc2vl/[0-9]", "0\n"},
    {"/ports/1/sc2vl/[1-3][0-9]", "0\n"},
}};

/// What libfabric and Open MPI search for.
constexpr std::array kSought{kDevice, kUnitPath, "/sys/class/infiniband/hfi1_0/ports/1/state"};

const File* file_at(const char* path) {
  for (const File& file : kFiles) {
    if (fnmatch(file.pattern, path + kUnit.size(), FNM_PATHNAME) == 0) return &file;
  }
  return nullptr;
}

bool is_folder(std::string_view below_unit) {
  if (below_unit.ends_with('/')) below_unit.remove_suffix(1);
  for (const File& file : kFiles) {
    const std::string_view path = file.pattern;
    if (path.starts_with(below_unit) && file.pattern[below_unit.size()] == '/') return true;
  }
  return false;
}

}  // namespace

Entry look_up(const char* path) {
  const std::string_view name = path != nullptr ? path : "";
  const bool names_an_hfi =
      name.starts_with("/dev/hfi1") || name.starts_with("/sys/class/infiniband/hfi1_");
  if (!names_an_hfi || !has_server()) return Entry::kNotOurs;
  if (name == kDevice) return Entry::kDevice;
  if (!name.starts_with(kUnit)) return Entry::kMissing;
  if (file_at(path) != nullptr) return Entry::kFile;
  return is_folder(path + kUnit.size()) ? Entry::kFolder : Entry::kMissing;
}

int open_file(const char* path, int flags) {
  if ((flags & O_ACCMODE) != O_RDONLY) {
    errno = EACCES;
    return -1;
  }
  const int copy = memfd_create("hfisim-sysfs", (flags & O_CLOEXEC) != 0 ? MFD_CLOEXEC : 0);
  if (copy < 0) return -1;
  const File& file = *file_at(path);
  dprintf(copy, file.format, file.value != nullptr ? file.value->load() : 0);
  lseek(copy, 0, SEEK_SET);
  return copy;
}

const char* match(const char* pattern) {
  if (pattern == nullptr || std::strstr(pattern, "/hfi") == nullptr || !has_server()) {
    return nullptr;
  }
  for (const char* path : kSought) {
    if (fnmatch(pattern, path, FNM_PATHNAME) == 0) return path;
  }
  return nullptr;
}

void show_port(std::uint32_t lid, std::uint32_t mtu_bytes) {
  shown_lid = lid;
  shown_mtu_bytes = mtu_bytes;
}

}  // namespace hfisim::preload
