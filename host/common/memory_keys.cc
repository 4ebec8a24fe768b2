#include "hfisim/host/common/memory_keys.h"

#include <fmt/core.h>

#include "hfisim/base/errors.h"

namespace hfisim {

void MemoryKeys::expose(std::uint64_t key, std::uint64_t address, Bytes memory, Access allowed) {
  if (key >= kFirstLentKey || !regions_.try_emplace(key, Region{address, memory, allowed}).second) {
    throw InputError(fmt::format("key {:#x}: it is in use, or is not below 2^63", key));
  }
}

RemoteRange MemoryKeys::lend(ConstBytes memory) {
  const Bytes never_written{const_cast<std::uint8_t*>(memory.data()), memory.size()};
  regions_[next_lent_key_] = {0, never_written, {.read = true}};
  return {0, memory.size(), next_lent_key_++};
}

std::optional<Bytes> MemoryKeys::resolve(const RemoteRange& range, Access wanted) const {
  const auto found = regions_.find(range.key);
  if (found == regions_.end()) return std::nullopt;
  const auto& [address, memory, allowed] = found->second;
  if ((wanted.read && !allowed.read) || (wanted.write && !allowed.write)) return std::nullopt;
  const std::uint64_t offset = range.address - address;
  if (range.address < address || offset > memory.size() ||
      range.length_bytes > memory.size() - offset) {
    return std::nullopt;
  }
  return memory.subspan(offset, range.length_bytes);
}

}  // namespace hfisim
