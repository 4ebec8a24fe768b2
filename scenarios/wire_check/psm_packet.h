// PSM's part of a packet, declared afresh from docs/spec/psm-protocol.md 1.1 and 1.3.
#pragma once

#include <cstdint>
#include <string_view>

#include "hfisim/base/layout/header.h"

namespace hfisim::wire_check {

enum class Opcode : std::uint8_t {
  kTiny = 0xC1,
  kShort,
  kEager,
  kLongRts,
  kLongCts,
  kLongData,
  kExpTid,
  kExpTidCompletion,
  kAck,
  kNak,
  kBecn,
  kErrChk,
  kErrChkGen,
  kConnectRequest,
  kConnectReply,
  kDisconnectRequest,
  kDisconnectReply,
  kAmRequestNoReply,
  kAmRequest,
  kAmReply,
};

/// HDR-9.
namespace field {
using MsgSeq = Le32<20, 0, 16>;
using TinyLength = Le32<20, 16, 4>;
using HasChecksum = Le32<28, 1, 1>;
using ConnIdx = Le32<28, 6, 26>;
using Ack = Le32<32, 0, 31>;
using MessageLength = Le32<48>;
using MessageOffset = Le32<52>;

using GrantStart = Le32<36, 0, 31>;
using RdGenc = Le16<40>;  ///< in a grant or ERR_CHK_GEN
using RdIndex = Le32<44>;
using DataRdGenc = Le16<38>;  ///< in EXPTID
using ExpOffset = Le32<52>;
using Restart = Le32<52, 0, 31>;    ///< in a tidflow's NAK
using WindowEnd = Le32<36, 0, 31>;  ///< in EXPTID_COMPLETION
}  // namespace field

/// CON-4, from the start of the payload.
namespace connect {
using ConnIdx = Le32<4, 0, 26>;
using Epid = Le32<8, 5, 27>;  ///< subcontext, context and LID
using Result = Le16<16>;
using Key = Le32<24>;

inline constexpr std::uint32_t kConnectBytes = 160;
inline constexpr std::uint32_t kDisconnectBytes = 16;
}  // namespace connect

inline constexpr std::uint32_t kDmaFlow = 1;
inline constexpr std::uint32_t kGoBackNFlows = 2;
inline constexpr std::uint32_t kTidControlFlow = 2;
inline constexpr std::uint32_t kTidflows = 32;
inline constexpr std::uint32_t kChecksumBytes = 8;

/// A view of at least a whole header.
class PsmPacket {
 public:
  explicit PsmPacket(ConstBytes bytes) : bytes_(bytes) {}

  template <class F>
  [[nodiscard]] std::uint32_t get() const {
    static_assert(F::kEnd <= kHeaderBytes);
    return F::get(bytes_.data());
  }
  [[nodiscard]] Opcode opcode() const { return static_cast<Opcode>(get<bth::Opcode>()); }
  [[nodiscard]] std::uint32_t flow() const { return get<bth::Flow>(); }
  [[nodiscard]] bool asks_for_ack() const { return get<bth::AckRequest>() != 0; }
  /// A send descriptor's index and reuse count, as one opaque value (HDR-12).
  [[nodiscard]] std::uint64_t sd() const {
    return load<std::uint64_t>(bytes_.data() + (opcode() == Opcode::kErrChkGen ? 48 : 40));
  }

  /// Without the trailer of SUM-1.
  [[nodiscard]] ConstBytes payload() const {
    const ConstBytes all = bytes_.subspan(kHeaderBytes);
    const bool trailer = get<field::HasChecksum>() != 0 && opcode() != Opcode::kExpTid &&
                         all.size() >= kChecksumBytes;
    return trailer ? all.first(all.size() - kChecksumBytes) : all;
  }
  [[nodiscard]] std::uint32_t length() const {
    return static_cast<std::uint32_t>(payload().size());
  }

  /// HDR-11.
  [[nodiscard]] bool is_sequenced() const {
    return (is_in(Opcode::kTiny, Opcode::kExpTidCompletion) && opcode() != Opcode::kExpTid) ||
           is_in(Opcode::kAmRequestNoReply, Opcode::kAmReply);
  }
  [[nodiscard]] bool is_connection() const {
    return is_in(Opcode::kConnectRequest, Opcode::kDisconnectReply);
  }
  [[nodiscard]] bool is_answer() const { return is_in(Opcode::kAck, Opcode::kNak); }
  /// Whether it carries a part of a message, at an offset.
  [[nodiscard]] bool is_fragment() const {
    return opcode() == Opcode::kEager || opcode() == Opcode::kLongData;
  }
  [[nodiscard]] bool is_grant() const { return opcode() == Opcode::kLongCts && length() != 0; }
  [[nodiscard]] bool is_in(Opcode first, Opcode last) const {
    return opcode() >= first && opcode() <= last;
  }

 private:
  ConstBytes bytes_;
};

[[nodiscard]] std::string_view name_of(Opcode opcode);

/// Objects to what is wrong with a packet whatever came before it.
void check_form(ConstBytes bytes);

}  // namespace hfisim::wire_check
