// The failures that are exceptions. A bad packet or a full queue is behaviour, and never throws.
#pragma once

#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>

namespace hfisim {

/// The user's mistake, found before time starts. The message begins with the key at fault.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A checker's objection, which ends the run as failed.
class CheckFailure : public std::runtime_error {
 public:
  /// `check` is a literal that names the checker in results, such as "dma" or "data".
  CheckFailure(const char* check, const std::string& message)
      : std::runtime_error(message), check_(check) {}
  [[nodiscard]] const char* check() const { return check_; }

 private:
  const char* check_;
};

[[noreturn]] void throw_broken_invariant(std::string_view claim, std::source_location where);

/// States an invariant of our own code. It stays on in release builds, and no wire input may be
/// able to break it. A broken one throws CheckFailure("invariant").
inline void ensure(bool holds, std::string_view claim,
                   std::source_location where = std::source_location::current()) {
  if (!holds) [[unlikely]] {
    throw_broken_invariant(claim, where);
  }
}

}  // namespace hfisim
