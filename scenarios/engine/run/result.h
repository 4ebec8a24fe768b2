// What a run found.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hfisim/base/named_values.h"
#include "hfisim/base/time.h"

namespace hfisim {

enum class Verdict { kPass, kFail, kSkip };

struct Failure {
  std::string check;
  std::string message;
};

struct Result {
  Verdict verdict = Verdict::kPass;
  std::optional<Failure> failure;  ///< for a skip, the reason
  std::optional<std::uint64_t> digest;
  Duration time{0};  ///< from connected to the last completion
  double cpu_seconds = 0;
  std::uint64_t packets = 0;
  std::uint64_t bytes_verified = 0;
  std::vector<std::uint64_t> faults_fired;
  NamedValues counters;
  std::vector<std::string> emulated;
  std::vector<std::string> story;
};

}  // namespace hfisim
