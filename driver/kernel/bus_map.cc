#include "hfisim/driver/kernel/bus_map.h"

#include <algorithm>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/base/layout/receive_registers.h"

namespace hfisim {

BusAddress BusMap::map(Bytes memory, std::uint32_t owner) {
  return add(
      {.length_bytes = memory.size(), .host = memory.data(), .owner = owner, .is_writable = true});
}

BusAddress BusMap::map_read_only(ConstBytes memory, std::uint32_t owner) {
  return add({.length_bytes = memory.size(),
              .host = const_cast<std::uint8_t*>(memory.data()),
              .owner = owner});
}

BusAddress BusMap::pin(Bytes pages, std::uint32_t owner) {
  const BusAddress address = map(pages, owner);
  regions_.back().is_pinned = true;
  return address;
}

BusAddress BusMap::add(Region region) {
  ensure(region.length_bytes != 0, "a mapping is not empty");
  region.address = next_address_;
  next_address_ += round_up(region.length_bytes, kPageBytes) + kPageBytes;
  ensure(next_address_ <= reg::Address::kMax, "bus addresses have not run out");
  regions_.push_back(region);
  return region.address;
}

void BusMap::unmap(BusAddress address) {
  Region& region = regions_[find(address)];
  ensure(region.address == address && region.length_bytes != 0, "only a mapping is unmapped");
  if (on_unmap) on_unmap(address, address + region.length_bytes - 1);
  region.length_bytes = 0;
  // Sweeping once half are dead keeps the cost of an unmap constant on average.
  if (2 * ++unmapped_regions_ > regions_.size()) {
    std::erase_if(regions_, [](const Region& r) { return r.length_bytes == 0 && r.address != 0; });
    unmapped_regions_ = 0;
  }
}

void BusMap::unmap_all(std::uint32_t owner) {
  if (on_unmap) on_unmap(kFirstAddress, next_address_);
  std::erase_if(regions_, [owner](const Region& r) {
    return r.address != 0 && (r.owner == owner || r.length_bytes == 0);
  });
  unmapped_regions_ = 0;
}

std::size_t BusMap::find(BusAddress address) const {
  return std::ranges::upper_bound(regions_, address, {}, &Region::address) - regions_.begin() - 1;
}

const BusMap::Region& BusMap::search(BusAddress address, std::uint64_t length_bytes,
                                     bool is_write) const {
  const std::size_t index = find(address);
  hints_[address / kHintBytes % hints_.size()] = static_cast<std::uint32_t>(index);
  const Region& region = regions_[index];
  if (region.allows(address, length_bytes, is_write)) return region;

  const char* fault = "is mapped only for reading";
  if (!region.allows(address, length_bytes, false)) fault = "is too near the end of its mapping";
  if (!region.allows(address, 0, false)) fault = "is not mapped, or no longer is";
  throw CheckFailure("dma",
                     fmt::format("the NIC {} {} bytes at bus address {:#x}, which {}",
                                 is_write ? "writes" : "reads", length_bytes, address, fault));
}

}  // namespace hfisim
