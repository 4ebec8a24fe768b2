// Context ids and tags, and how the shared Matcher sees them (CH3-8).
#pragma once

#include <cstdint>

#include "hfisim/base/field.h"
#include "hfisim/host/ch3/wire.h"
#include "hfisim/host/common/communicators.h"
#include "hfisim/host/common/matching.h"

namespace hfisim::ch3 {

using ContextOffset = Field<0, 4>;
using ContextCommunicator = Field<4, 12>;
static_assert(ContextCommunicator::kMax == kLastCommunicator);

constexpr std::uint16_t context_id_of(Scope scope) {
  return static_cast<std::uint16_t>(ContextCommunicator::of(scope.communicator) |
                                    ContextOffset::of(scope.context));
}

constexpr std::uint16_t communicator_of(std::uint16_t context_id) {
  return static_cast<std::uint16_t>(ContextCommunicator::get(context_id));
}

// The Matcher's 64-bit tag. It leaves out the tag's process-failure and error bits.
using KeyTag = Field<0, 29>;
using KeyContext = Field<32, 16>;

/// The source is the peer, which also serves for a communicator whose ranks are not yet known.
constexpr Envelope envelope_of(PeerId peer, Match match) {
  return {peer, KeyContext::of(match.context_id) | KeyTag::of(match.tag)};
}

constexpr Selector selector_of(PeerId peer, TagFilter filter, Scope scope) {
  const std::uint64_t mask = KeyContext::kMask | KeyTag::of(filter.mask);
  return {peer, {(KeyContext::of(context_id_of(scope)) | KeyTag::of(filter.tag)) & mask, mask}};
}

/// The communicator of an Envelope's or a Selector's tag.
constexpr std::uint16_t communicator_of_key(std::uint64_t key) {
  return communicator_of(static_cast<std::uint16_t>(KeyContext::get(key)));
}

/// Takes a message's tag or the Matcher's. ANY_TAG is not exempt, since it reads as 0 (CH3-39).
constexpr bool is_recovery(std::uint64_t tag) {
  return KeyTag::get(tag) == kShrinkTag || KeyTag::get(tag) == kAgreeTag;
}

}  // namespace hfisim::ch3
