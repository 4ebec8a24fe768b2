#include "hfisim/scenarios/engine/input/value.h"

#include <fmt/core.h>

namespace hfisim {
namespace {

constexpr std::size_t kLongestSpelling = 60;

struct Speller {
  std::string operator()(const std::string& text) const { return '"' + text + '"'; }
  std::string operator()(const Table& /*table*/) const { return "{...}"; }
  std::string operator()(const List& list) const {
    std::string items;
    for (const Value& item : list) {
      if (items.size() > kLongestSpelling) break;
      items += (items.empty() ? "" : ", ") + spell(item);
    }
    return '[' + items + ']';
  }
  std::string operator()(const auto& scalar) const { return fmt::format("{}", scalar); }
};

bool continues_a_character(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace

const Value* find(const Table& table, std::string_view key) {
  for (const Member& member : table) {
    if (member.key == key) return &member.value;
  }
  return nullptr;
}

std::string spell(const Value& value) {
  std::string text = std::visit(Speller{}, value.data);
  if (text.size() <= kLongestSpelling) return text;
  std::size_t cut = kLongestSpelling;
  while (continues_a_character(text[cut])) --cut;
  return text.substr(0, cut) + "...";
}

}  // namespace hfisim
