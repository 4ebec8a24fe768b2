// One NIC's view of host memory, as an IOMMU gives it. Addresses depend only on the order and
// sizes of the mappings, and none is given out twice, so a stale access is always caught.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "hfisim/base/bytes.h"

namespace hfisim {

class BusMap {
 public:
  struct Region {
    BusAddress address = 0;
    std::uint64_t length_bytes = 0;  ///< 0 once it is unmapped
    /// The map never follows this pointer, so it may be an address in the owner's process.
    std::uint8_t* host = nullptr;
    std::uint32_t owner = 0;  ///< a context, or an SDMA engine's sender number
    bool is_writable = false;
    bool is_pinned = false;  ///< a process's own pages, rather than memory of the kernel's

    [[nodiscard]] std::uint8_t* host_at(BusAddress at) const { return host + (at - address); }
    [[nodiscard]] bool allows(BusAddress at, std::uint64_t bytes, bool is_write) const {
      const std::uint64_t offset = at - address;
      return offset < length_bytes && bytes <= length_bytes - offset && (is_writable || !is_write);
    }
  };

  /// If set, it hears of each range of addresses that is no longer what it was.
  std::function<void(BusAddress first, BusAddress last)> on_unmap;

  /// Each mapping starts on a page boundary, and an unmapped page follows it.
  [[nodiscard]] BusAddress map(Bytes memory, std::uint32_t owner);
  [[nodiscard]] BusAddress map_read_only(ConstBytes memory, std::uint32_t owner);
  /// As map(), for the pages of an expected receive.
  [[nodiscard]] BusAddress pin(Bytes pages, std::uint32_t owner);
  /// `address` is one that was returned above.
  void unmap(BusAddress address);
  void unmap_all(std::uint32_t owner);

  /// The mapping that holds the whole access, valid until the map next changes. If there is none,
  /// or it forbids the write, this throws CheckFailure("dma").
  [[nodiscard]] const Region& resolve(BusAddress address, std::uint64_t length_bytes,
                                      bool is_write) const {
    const std::size_t hint = hints_[address / kHintBytes % hints_.size()];
    if (hint < regions_.size() && regions_[hint].allows(address, length_bytes, is_write)) {
      return regions_[hint];
    }
    return search(address, length_bytes, is_write);
  }

 private:
  /// Above 4 GiB, so that an address cut to 32 bits fails.
  static constexpr BusAddress kFirstAddress = 0x1'0000'0000;
  static constexpr std::uint64_t kHintBytes = 64 * kKiB;

  BusAddress add(Region region);
  [[nodiscard]] const Region& search(BusAddress address, std::uint64_t length_bytes,
                                     bool is_write) const;
  /// The index of the last region that starts at or before `address`; 0 if none does.
  [[nodiscard]] std::size_t find(BusAddress address) const;

  std::vector<Region> regions_{Region{}};  ///< by address
  /// Where in regions_ an address nearby was last found. A hint is checked, so it may be stale.
  mutable std::array<std::uint32_t, 256> hints_{};
  std::size_t unmapped_regions_ = 0;
  BusAddress next_address_ = kFirstAddress;
};

}  // namespace hfisim
