// The part of the 56-byte packet header that the HFI reads (docs/spec/hfi-hardware.md 1.1).
// Bytes 28-55 belong to the protocol.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "hfisim/base/field.h"

namespace hfisim {

inline constexpr std::uint32_t kHeaderBytes = 56;
inline constexpr std::uint32_t kIcrcBytes = 4;
inline constexpr std::uint32_t kMaxMtuBytes = 10240;

namespace lrh {
using Sc = Be16<0, 12, 4>;
using LVer = Be16<0, 8, 4>;
using Sl = Be16<0, 4, 4>;
using Lnh = Be16<0, 0, 2>;
using Dlid = Be16<2>;
using PktLen = Be16<4, 0, 12>;
using Slid = Be16<6>;

inline constexpr std::uint32_t kLnhBth = 2;
inline constexpr std::uint32_t kLnhGrh = 3;

/// PktLen of a packet with this payload, which is padded to whole dwords.
constexpr std::uint32_t length_dwords(std::uint32_t payload_bytes) {
  return divide_up(kHeaderBytes + payload_bytes + kIcrcBytes, kDwordBytes);
}
/// The payload that a PktLen claims; 0 if it does not even cover the header.
constexpr std::uint32_t payload_bytes(std::uint32_t length_dwords) {
  return std::max(length_dwords * kDwordBytes, kHeaderBytes + kIcrcBytes) - kHeaderBytes -
         kIcrcBytes;
}
}  // namespace lrh

namespace bth {
using Opcode = Be32<8, 24, 8>;
using PadCnt = Be32<8, 20, 2>;
using PKey = Be32<8, 0, 16>;
using Fecn = Be32<12, 31, 1>;
using Becn = Be32<12, 30, 1>;
using QpPrefix = Be32<12, 16, 8>;
using Flow = Be32<12, 11, 5>;
using Subcontext = Be32<12, 8, 3>;
using Context = Be32<12, 0, 8>;
using AckRequest = Be32<16, 31, 1>;
using Psn = Be32<16, 0, 31>;
// An expected packet divides its PSN in two.
using Generation = Be32<16, 11, 20>;
using Sequence = Be32<16, 0, 11>;

inline constexpr std::uint32_t kKdethQpPrefix = 0x80;
inline constexpr std::uint32_t kFirstUserOpcode = 0xC0;
inline constexpr std::uint32_t kDefaultPKey = 0x8001;
}  // namespace bth

namespace kdeth {
using Word = Le32<20>;
using KVer = Le32<20, 30, 2>;
using Sh = Le32<20, 29, 1>;
using Intr = Le32<20, 28, 1>;
using TidCtrl = Le32<20, 26, 2>;
using Tid = Le32<20, 16, 10>;
using Om = Le32<20, 15, 1>;
using Offset = Le32<20, 0, 15>;
using JobKey = Le16<24>;
using Hcrc = Le16<26>;
/// Protocol bytes, but the kernel advances them from each packet of an SDMA request to the next.
using PayloadOffset = Le32<52>;

inline constexpr std::uint32_t kVersion = 1;
/// The first offset that OM = 0 cannot express.
inline constexpr std::uint32_t kLargeOffsetBytes = 128 * kKiB;
/// With SH, an ECC error on a payload this small goes unreported (the erratum of 2.2).
inline constexpr std::uint32_t kErratumPayloadBytes = 32;

constexpr std::uint32_t offset_unit_bytes(bool om) { return om ? 64 : 4; }
}  // namespace kdeth

struct Header {
  std::array<std::uint8_t, kHeaderBytes> bytes{};

  /// The start of a packet; what a short one lacks reads as 0.
  static Header of(ConstBytes packet) {
    Header header;
    if (packet.size() >= kHeaderBytes) {
      std::memcpy(header.bytes.data(), packet.data(), kHeaderBytes);
    } else {
      std::ranges::copy(packet, header.bytes.begin());
    }
    return header;
  }

  template <class F>
  [[nodiscard]] std::uint32_t get() const {
    static_assert(F::kEnd <= kHeaderBytes);
    return F::get(bytes.data());
  }
  template <class F>
  Header& set(std::uint64_t value) {
    static_assert(F::kEnd <= kHeaderBytes);
    F::set(bytes.data(), value);
    return *this;
  }

  [[nodiscard]] std::uint32_t payload_bytes() const {
    return lrh::payload_bytes(get<lrh::PktLen>());
  }
  Header& set_payload_bytes(std::uint32_t length) {
    return set<lrh::PktLen>(lrh::length_dwords(length));
  }
  /// Where an expected payload starts in its TID range.
  [[nodiscard]] std::uint32_t tid_offset_bytes() const {
    return get<kdeth::Offset>() * kdeth::offset_unit_bytes(get<kdeth::Om>() != 0);
  }
  Header& set_tid_offset(std::uint32_t offset_bytes, bool om) {
    return set<kdeth::Om>(om).set<kdeth::Offset>(offset_bytes / kdeth::offset_unit_bytes(om));
  }

  friend bool operator==(const Header&, const Header&) = default;
};

}  // namespace hfisim
