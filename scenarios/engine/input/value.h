// A scenario as the user wrote it, in TOML or Python, before any key is understood.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace hfisim {

struct Value;
struct Member;
using List = std::vector<Value>;
using Table = std::vector<Member>;

struct Value {
  /// An integer too large for 64 signed bits comes as its decimal text.
  std::variant<bool, std::int64_t, double, std::string, List, Table> data;
};

struct Member {
  std::string key;
  Value value;
};

[[nodiscard]] const Value* find(const Table& table, std::string_view key);

/// The value as TOML would spell it, shortened if long.
[[nodiscard]] std::string spell(const Value& value);

}  // namespace hfisim
