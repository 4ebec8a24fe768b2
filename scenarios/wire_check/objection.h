// How a rule objects. The checker adds which packet it was, and throws CheckFailure.
#pragma once

#include <stdexcept>
#include <string>

#include <fmt/core.h>

namespace hfisim::wire_check {

/// `what()` continues a sentence whose subject is the packet.
class Objection : public std::runtime_error {
 public:
  Objection(const char* rule, const std::string& predicate)
      : std::runtime_error(predicate), rule_(rule) {}
  [[nodiscard]] const char* rule() const { return rule_; }

 private:
  const char* rule_;
};

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void object(const char* rule,
                                                   fmt::format_string<Args&...> predicate,
                                                   Args... args) {
  throw Objection(rule, fmt::format(predicate, args...));
}

}  // namespace hfisim::wire_check
