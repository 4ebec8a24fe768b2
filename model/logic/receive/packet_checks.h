// What can be told of a packet without any receive state (hfi-hardware.md 1.3 and 2.2).
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "hfisim/base/layout/rhf.h"
#include "hfisim/model/logic/receive_core.h"

namespace hfisim::rx {

inline bool is_kdeth(const Header& header) {
  return header.get<bth::QpPrefix>() == bth::kKdethQpPrefix;
}

/// The first check that a KDETH packet fails, short of ContextErr. The HCRC comes before the fields
/// that it covers, so that damage is reported as damage (chosen).
inline std::optional<rhf::HeaderError> header_error(const Arrival& arrival) {
  if (arrival.link.received_bytes < kdeth::Hcrc::kEnd) return rhf::kKHdrMinLenErr;
  if (arrival.link.hcrc_error) return rhf::kKHdrHcrcErr;
  if (arrival.header.get<bth::Opcode>() < bth::kFirstUserOpcode) return rhf::kOpCodeErr;
  if (arrival.header.get<kdeth::KVer>() != kdeth::kVersion) return rhf::kKHdrKVerErr;
  return std::nullopt;
}

inline bool is_short(const Arrival& arrival) { return arrival.link.received_bytes < kHeaderBytes; }

inline bool has_length_error(const Arrival& arrival) {
  return std::uint64_t{arrival.link.received_bytes} + kIcrcBytes !=
         arrival.header.get<lrh::PktLen>() * kDwordBytes;
}

/// The RHF bits of the data errors that a packet of any type can have.
inline std::uint64_t link_errors(const Arrival& arrival) {
  const LinkStatus& link = arrival.link;
  return rhf::IcrcErr::of(link.icrc_error) | rhf::DcErr::of(link.dc_error) |
         rhf::DcUncErr::of(link.dc_uncorrectable) | rhf::EccErr::of(link.ecc_error) |
         rhf::LenErr::of(has_length_error(arrival));
}

/// The payload that both arrived and is claimed by the header.
inline std::uint32_t payload_bytes(const Arrival& arrival) {
  const std::uint32_t arrived = std::max(arrival.link.received_bytes, kHeaderBytes) - kHeaderBytes;
  return std::min(arrived, arrival.header.payload_bytes());
}

}  // namespace hfisim::rx
