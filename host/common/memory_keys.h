// The memory that peers may reach, by key. They name it by addresses of its owner's choosing, so no
// pointer ever goes on the wire and runs repeat.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "hfisim/base/bytes.h"

namespace hfisim {

struct RemoteRange {
  std::uint64_t address = 0;
  std::uint64_t length_bytes = 0;
  std::uint64_t key = 0;
};

struct Access {
  bool read = false;
  bool write = false;
};

class MemoryKeys {
 public:
  /// The application chooses its own keys, below this.
  static constexpr std::uint64_t kFirstLentKey = std::uint64_t{1} << 63;

  /// Throws InputError for a key that is taken or too large.
  void expose(std::uint64_t key, std::uint64_t address, Bytes memory, Access allowed);
  /// Lets a peer read a buffer of the stack's, under a key that is never used again.
  [[nodiscard]] RemoteRange lend(ConstBytes memory);
  void withdraw(std::uint64_t key) { regions_.erase(key); }

  /// Nothing unless the key is live, covers the whole range and allows all that is wanted. The
  /// bytes may be withdrawn at any time, so keep the range and not the result.
  [[nodiscard]] std::optional<Bytes> resolve(const RemoteRange& range, Access wanted) const;
  [[nodiscard]] std::size_t size() const { return regions_.size(); }

 private:
  struct Region {
    std::uint64_t address = 0;
    Bytes memory;
    Access allowed;
  };

  std::unordered_map<std::uint64_t, Region> regions_;
  std::uint64_t next_lent_key_ = kFirstLentKey;
};

}  // namespace hfisim
