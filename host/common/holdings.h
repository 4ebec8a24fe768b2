// Spells what a stack still holds, for Inspection::held().
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

namespace hfisim {

/// "2 receive slots" for each count above 0, whose noun is in the singular.
inline std::vector<std::string> spell_holdings(
    std::initializer_list<std::pair<std::uint64_t, const char*>> counts) {
  std::vector<std::string> lines;
  for (const auto& [count, noun] : counts) {
    if (count > 0) lines.push_back(std::to_string(count) + " " + noun + (count == 1 ? "" : "s"));
  }
  return lines;
}

}  // namespace hfisim
