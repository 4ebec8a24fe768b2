// What the tests of the send side, the kernel driver and the timed model share.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "hfisim/base/events.h"
#include "hfisim/base/layout/send.h"
#include "hfisim/base/named_values.h"
#include "hfisim/base/random.h"

namespace hfisim::test {

inline constexpr std::uint32_t kJobKey = 0x1234;

/// An eager header for context 1, which passes every check.
inline Header user_header(std::uint32_t slid, std::uint32_t dlid, std::size_t payload_bytes) {
  return Header{}
      .set<lrh::Lnh>(lrh::kLnhBth)
      .set<lrh::Slid>(slid)
      .set<lrh::Dlid>(dlid)
      .set_payload_bytes(static_cast<std::uint32_t>(payload_bytes))
      .set<bth::Opcode>(0xC3)
      .set<bth::PKey>(bth::kDefaultPKey)
      .set<bth::QpPrefix>(bth::kKdethQpPrefix)
      .set<bth::Context>(1)
      .set<kdeth::KVer>(kdeth::kVersion)
      .set<kdeth::JobKey>(kJobKey);
}

/// No byte is 0, so padding stands out.
inline std::vector<std::uint8_t> pattern(std::size_t size, std::uint64_t seed = 1) {
  RandomStream random(seed, "pattern");
  std::vector<std::uint8_t> bytes(size);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(1 + random.below(255));
  return bytes;
}

inline std::uint64_t value_of(const NamedValues& values, std::string_view name) {
  for (const NamedValue& value : values) {
    if (value.name == name) return value.value;
  }
  throw std::out_of_range("there is no counter " + std::string(name));
}

struct EventNames : EventSink {
  void record(const EventKind& kind, const EventValues& /*values*/) override {
    names.emplace_back(kind.name);
  }
  std::vector<std::string> names;
};

}  // namespace hfisim::test
