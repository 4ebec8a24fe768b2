#include "hfisim/host/psm/decoder.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "hfisim/host/psm/wire.h"

namespace hfisim::psm {
namespace {

constexpr auto kOpcodes = std::to_array<OpcodeInfo>({
    {"TINY"},
    {"SHORT"},
    {"EAGER"},
    {"LONG_RTS"},
    {"LONG_CTS"},
    {"LONG_DATA"},
    {"EXPTID"},
    {"EXPTID_COMPLETION"},
    {"ACK"},
    {"NAK"},
    {"BECN"},
    {"ERR_CHK"},
    {"ERR_CHK_GEN"},
    {"CONNECT_REQUEST", true},
    {"CONNECT_REPLY", true},
    {"DISCONNECT_REQUEST", true},
    {"DISCONNECT_REPLY", true},
    {"AM_REQUEST_NOREPLY"},
    {"AM_REQUEST"},
    {"AM_REPLY"},
});

enum SelectorIndex : std::size_t { kFlow, kPsn, kSequence, kGeneration };
constexpr auto kSelectors = std::to_array<SelectorInfo>({
    {"flow", bth::Flow::Bits::kMax,
     "The tidflow of an EXPTID packet. Otherwise 0 for the PIO flow, 1 for the DMA flow, and 2 for "
     "a control packet about a tidflow."},
    {"psn", bth::Psn::Bits::kMax, "The PSN of a go-back-N data packet."},
    {"sequence", bth::Sequence::Bits::kMax, "The sequence of an EXPTID packet in its window."},
    {"generation", bth::Generation::Bits::kMax, "The generation of an EXPTID packet."},
});

template <class F>
std::optional<std::uint64_t> read(ConstBytes packet) {
  if (packet.size() < F::kEnd) return std::nullopt;
  return F::get(packet.data());
}

/// 0, which names no opcode, for a packet too short to have one.
Opcode opcode_in(ConstBytes packet) {
  return static_cast<Opcode>(read<bth::Opcode>(packet).value_or(0));
}

struct NamedField {
  const char* name;
  std::uint32_t (*get)(const std::uint8_t*);
};

template <std::size_t Offset>
std::uint32_t byte_at(const std::uint8_t* header) {
  return header[Offset];
}

std::uint32_t payload_bytes(const std::uint8_t* header) {
  return lrh::payload_bytes(lrh::PktLen::get(header));
}

constexpr auto kCommonFields = std::to_array<NamedField>({
    {"sc", lrh::Sc::get},
    {"sl", lrh::Sl::get},
    {"dlid", lrh::Dlid::get},
    {"pkt_len_dw", lrh::PktLen::get},
    {"payload_bytes", payload_bytes},
    {"slid", lrh::Slid::get},
    {"opcode", bth::Opcode::get},
    {"pkey", bth::PKey::get},
    {"fecn", bth::Fecn::get},
    {"becn", bth::Becn::get},
    {"qp_prefix", bth::QpPrefix::get},
    {"flow_id", bth::Flow::get},
    {"subcontext", bth::Subcontext::get},
    {"context", bth::Context::get},
    {"ack_req", bth::AckRequest::get},
});
constexpr auto kEagerKdeth = std::to_array<NamedField>({
    {"psn", bth::Psn::get},
    {"kver", kdeth::KVer::get},
    {"intr", kdeth::Intr::get},
});
constexpr auto kTaggedKdeth = std::to_array<NamedField>({
    {"tinylen", field::TinyLength::get},
    {"msgseq", field::MsgSeq::get},
});
constexpr auto kExpectedKdeth = std::to_array<NamedField>({
    {"gen", bth::Generation::get},
    {"seq", bth::Sequence::get},
    {"kver", kdeth::KVer::get},
    {"sh", kdeth::Sh::get},
    {"intr", kdeth::Intr::get},
    {"tidctrl", kdeth::TidCtrl::get},
    {"tid", kdeth::Tid::get},
    {"om", kdeth::Om::get},
    {"offset", kdeth::Offset::get},
});
constexpr auto kSenderFields = std::to_array<NamedField>({
    {"job_key", kdeth::JobKey::get},
    {"flags", field::Flags::get},
    {"connidx", field::ConnIdx::get},
});
constexpr auto kTaggedWords = std::to_array<NamedField>({
    {"ack_seq_num", field::Ack::get},
    {"tag0", field::Tag0::get},
    {"tag1", field::Tag1::get},
    {"tag2", field::Tag2::get},
    {"hdr_data_w1", Le32<48>::get},
    {"hdr_data_w0", Le32<52>::get},
});
constexpr auto kGenericWords = std::to_array<NamedField>({
    {"ack_seq_num", field::Ack::get},
    {"mdata", Le32<36>::get},
    {"data0_w1", Le32<40>::get},
    {"data0_w0", Le32<44>::get},
    {"data1_w1", Le32<48>::get},
    {"data1_w0", Le32<52>::get},
});
constexpr auto kExpectedWords = std::to_array<NamedField>({
    {"ustart0", byte_at<32>},
    {"ustart1", byte_at<33>},
    {"ustart2", byte_at<34>},
    {"uend0", byte_at<35>},
    {"uend1", byte_at<36>},
    {"uend2", byte_at<37>},
    {"rdescid_genc", field::RdGenc::get},
    {"sdescid_genc", Le32<40>::get},
    {"sdescid_idx", Le32<44>::get},
    {"exp_cksum", Le32<48>::get},
    {"exp_offset", field::Offset::get},
});

std::string window_place(std::uint32_t psn) {
  return fmt::format("generation {}, sequence {}", tidflow::GenVal::get(psn),
                     tidflow::SeqNum::get(psn));
}

/// What tells a packet from others with its opcode.
std::string particulars(const Header& header) {
  const Opcode opcode = opcode_of(header);
  const std::uint32_t flow = header.get<bth::Flow>();
  const std::uint32_t psn = header.get<bth::Psn>();
  const std::uint32_t ack = header.get<field::Ack>();
  if (opcode == Opcode::kExpTid) return fmt::format("flow {}, {}", flow, window_place(psn));
  if (opcode == Opcode::kErrChkGen) {
    return fmt::format("tidflow {}, {}", FirstDescriptor::get(header).index, window_place(psn));
  }
  if (opcode == Opcode::kBecn) return fmt::format("flow {}", flow);
  if (opcode != Opcode::kAck && opcode != Opcode::kNak) {
    return fmt::format("flow {}, PSN {}", flow, psn);
  }
  if (flow < kGoBackNFlows) return fmt::format("flow {}, next PSN {}", flow, ack);
  return opcode == Opcode::kAck ? "next " + window_place(ack)
                                : "restart in " + window_place(header.get<field::RestartPsn>());
}

class Decoder final : public PacketDecoder {
 public:
  [[nodiscard]] std::span<const OpcodeInfo> opcodes() const override { return kOpcodes; }
  [[nodiscard]] std::span<const SelectorInfo> selectors() const override { return kSelectors; }

  [[nodiscard]] std::optional<std::size_t> opcode(ConstBytes packet) const override {
    const Opcode found = opcode_in(packet);
    if (!is_known(found)) return std::nullopt;
    return static_cast<std::size_t>(found) - static_cast<std::size_t>(Opcode::kTiny);
  }

  [[nodiscard]] std::optional<std::uint64_t> select(std::size_t selector,
                                                    ConstBytes packet) const override {
    const Opcode found = opcode_in(packet);
    if (selector == kFlow) return read<bth::Flow>(packet);
    if (selector == kPsn && is_sequenced(found)) return read<bth::Psn>(packet);
    if (selector == kSequence && found == Opcode::kExpTid) return read<bth::Sequence>(packet);
    if (selector == kGeneration && found == Opcode::kExpTid) return read<bth::Generation>(packet);
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::uint64_t> identity(ConstBytes packet) const override {
    if (packet.size() < kHeaderBytes) return std::nullopt;
    const Header header = Header::of(packet);
    const Opcode found = opcode_of(header);
    const std::uint64_t kind =
        Field<59, 5>::of(header.get<bth::Opcode>()) | Field<54, 5>::of(header.get<bth::Flow>());
    if (is_connection(found)) return kind;
    if (is_sequenced(found)) {
      return kind | Field<31, 16>::of(header.get<field::MsgSeq>()) | header.get<bth::Psn>();
    }
    if (found != Opcode::kExpTid) return std::nullopt;
    // The descriptors name the window, whatever its generation.
    const Handle sd = FirstDescriptor::get(header);
    return kind | Field<46, 8>::of(sd.index) | Field<27, 19>::of(sd.reuse) |
           Field<11, 16>::of(header.get<field::RdGenc>()) | header.get<bth::Sequence>();
  }

  [[nodiscard]] std::size_t header_bytes(ConstBytes packet) const override {
    return std::min<std::size_t>(packet.size(), kHeaderBytes);
  }

  [[nodiscard]] std::string summary(ConstBytes packet) const override {
    if (packet.size() < kHeaderBytes) return fmt::format("a {}-byte runt", packet.size());
    const Header header = Header::of(packet);
    const std::optional<std::size_t> index = opcode(packet);
    if (!index) return fmt::format("opcode 0x{:02X}", header.get<bth::Opcode>());
    const OpcodeInfo& info = kOpcodes[*index];
    return info.is_connection ? std::string(info.name)
                              : fmt::format("{} ({})", info.name, particulars(header));
  }

  [[nodiscard]] NamedValues fields(ConstBytes packet) const override {
    const Header header = Header::of(packet);
    NamedValues values;
    const auto add = [&](std::span<const NamedField> group) {
      for (const auto& [name, get] : group) values.push_back({name, get(header.bytes.data())});
    };
    add(kCommonFields);
    if (opcode_of(header) == Opcode::kExpTid) {
      add(kExpectedKdeth);
      add(kSenderFields);
      add(kExpectedWords);
      return values;
    }
    const bool tagged = is_tagged(opcode_of(header));
    add(kEagerKdeth);
    if (tagged) add(kTaggedKdeth);
    add(kSenderFields);
    add(tagged ? kTaggedWords : kGenericWords);
    return values;
  }
};

}  // namespace

const PacketDecoder& decoder() {
  static const Decoder instance;
  return instance;
}

}  // namespace hfisim::psm
