// Matching the names that people type against the names that exist.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace hfisim {

using Names = std::span<const std::string_view>;

[[nodiscard]] std::string lower_case(std::string_view text);
[[nodiscard]] std::string_view trimmed(std::string_view text);

/// The position of `typed`, whatever its letter case and the spaces around it.
[[nodiscard]] std::optional<std::size_t> find_name(std::string_view typed, Names names);

/// `did you mean "window"?`, followed by all the names if even the nearest is far off.
[[nodiscard]] std::string suggest(std::string_view typed, Names names);

/// "a, b, c".
template <class Texts>
[[nodiscard]] std::string join(const Texts& texts, std::string_view separator = ", ") {
  std::string joined;
  for (const auto& text : texts) joined.append(joined.empty() ? "" : separator).append(text);
  return joined;
}

}  // namespace hfisim
