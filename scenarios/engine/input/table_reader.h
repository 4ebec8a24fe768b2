// Fills declared settings from a table. Each InputError names the key, the value and the cause.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "hfisim/base/errors.h"
#include "hfisim/base/settings.h"
#include "hfisim/scenarios/engine/input/names.h"
#include "hfisim/scenarios/engine/input/value.h"

namespace hfisim {

class UnknownKey : public InputError {
 public:
  UnknownKey(const std::string& message, std::string key)
      : InputError(message), key_(std::move(key)) {}
  [[nodiscard]] const std::string& key() const { return key_; }

 private:
  std::string key_;
};

/// `path` names the table in messages: "", "nic" or "fault[2]". The caller reads the keys in
/// `nested` itself. Any other undeclared key throws UnknownKey.
void read_table(const Table& table, const Settings& keys, std::string_view path, Names nested = {});

/// Reads the declared keys alone, for the key that decides which others a table has.
void peek_table(const Table& table, const Settings& keys, std::string_view path);

[[nodiscard]] const Table& as_table(const Value& value, std::string_view path);

/// What a key accepts, in words: "64 to 16352, in multiples of 32". Empty if its unit says it all.
[[nodiscard]] std::string accepted_values(const Setting& key);

}  // namespace hfisim
