#include "hfisim/scenarios/engine/input/hex.h"

#include <charconv>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/scenarios/engine/input/value.h"

namespace hfisim {

std::vector<std::uint8_t> parse_hex(std::string_view text) {
  constexpr std::string_view kSeparators = " \t\r\n:,_-";
  std::vector<std::uint8_t> bytes;
  for (std::size_t start = text.find_first_not_of(kSeparators); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(kSeparators, start);
    const std::string_view group = text.substr(start, end - start);
    const std::string_view digits =
        group.substr(group.starts_with("0x") || group.starts_with("0X") ? 2 : 0);
    const bool is_hex =
        digits.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
    if (!is_hex || digits.size() % 2 != 0) {
      throw InputError(fmt::format("{} {}", spell(Value{std::string(group)}),
                                   is_hex ? "has an odd number of digits" : "is not hexadecimal"));
    }
    for (std::size_t at = 0; at < digits.size(); at += 2) {
      std::from_chars(digits.data() + at, digits.data() + at + 2, bytes.emplace_back(), 16);
    }
    start = text.find_first_not_of(kSeparators, end);
  }
  if (bytes.empty()) throw InputError("there are no bytes");
  return bytes;
}

std::string to_hex(ConstBytes bytes) {
  std::string text;
  for (const std::uint8_t byte : bytes) text += fmt::format("{:02x}", byte);
  return text;
}

}  // namespace hfisim
