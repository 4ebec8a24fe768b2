// Finds the new entries of a completion queue by their colour (VIC-5, VIC-6). It writes nothing, so
// a copy can look ahead.
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/base/layout/usnic.h"

namespace hfisim::usnic {

class CompletionReader {
 public:
  explicit CompletionReader(ConstBytes ring) : ring_(ring) {}

  /// If the NIC has lapped it (VIC-7), it goes on with the entries of the newest lap.
  [[nodiscard]] std::optional<Entry> next();

 private:
  [[nodiscard]] Entry entry_at(std::size_t offset) const;

  ConstBytes ring_;
  std::size_t offset_ = 0;
  std::uint32_t colour_ = 1;
  Entry previous_{};
};

}  // namespace hfisim::usnic
