// What the endpoint tells its user of packets that it drops: strays (STR-3) and TID errors (RHF-5).
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hfisim/host/psm/context.h"

namespace hfisim::psm {

class StrayLog {
 public:
  explicit StrayLog(Context& context) : context_(context) {}

  /// Counts it, and warns unless it has warned of that sender lately.
  void note(const Header& stray);
  /// One line for each sender, in the order in which they were first seen.
  [[nodiscard]] std::vector<std::string> report() const;

 private:
  /// All that a stray says of where it comes from.
  struct Source {
    std::uint32_t lid = 0;
    std::uint32_t connidx = 0;
    friend bool operator==(Source, Source) = default;
  };
  struct Entry {
    Source source;
    Instant first;
    Instant last;
    Instant next_warning;
    std::uint64_t packets = 0;
    std::uint64_t warnings = 0;
  };

  Context& context_;
  std::vector<Entry> entries_;
  /// Strays from the senders that found the table full.
  std::uint64_t unlisted_ = 0;
};

class TidErrorLog {
 public:
  explicit TidErrorLog(Context& context) : context_(context) {}

  /// Throws CheckFailure("tid_errors") at the limit.
  void note(const Header& header);

 private:
  Context& context_;
  std::uint64_t errors_ = 0;
  Instant next_warning_;
};

}  // namespace hfisim::psm
