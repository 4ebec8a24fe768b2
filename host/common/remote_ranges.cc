#include "hfisim/host/common/remote_ranges.h"

#include <fmt/core.h>

#include "hfisim/base/errors.h"

namespace hfisim {

RemoteRanges RemoteRanges::checked(std::span<const RemoteRange> list, std::uint64_t local_bytes) {
  if (list.empty() || list.size() > kMaxRemoteRanges) {
    throw InputError(
        fmt::format("ranges: {}, but an operation names 1 to {}", list.size(), kMaxRemoteRanges));
  }
  RemoteRanges ranges;
  for (const RemoteRange& range : list) ranges.add(range);
  if (ranges.total_bytes() != local_bytes) {
    throw InputError(fmt::format("ranges: they hold {} bytes, but the local buffers hold {}",
                                 ranges.total_bytes(), local_bytes));
  }
  return ranges;
}

}  // namespace hfisim
