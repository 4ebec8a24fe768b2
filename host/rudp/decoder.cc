#include "hfisim/host/rudp/decoder.h"

#include <array>

#include <fmt/core.h>

#include "hfisim/host/rudp/wire.h"

namespace hfisim::rudp {
namespace {

constexpr std::array kCodes{Opcode::kFirst, Opcode::kLast, Opcode::kAck, Opcode::kNak};
constexpr auto kNames = std::to_array<OpcodeInfo>({{"FIRST"}, {"LAST"}, {"ACK"}, {"NAK"}});
constexpr auto kSelectors = std::to_array<SelectorInfo>({
    {"sequence", Sequence::kMax, "The seqno of a FIRST or LAST packet."},
});

/// What a short packet lacks reads as 0.
std::array<std::uint8_t, kPacketHeaderBytes> padded_header(ConstBytes packet) {
  std::array<std::uint8_t, kPacketHeaderBytes> bytes{};
  std::copy_n(packet.begin(), std::min(packet.size(), bytes.size()), bytes.begin());
  return bytes;
}

PacketHeader header_of(ConstBytes packet) {
  return PacketHeader::read(padded_header(packet).data());
}

std::optional<PacketHeader> data_header_of(ConstBytes packet) {
  const PacketHeader header = header_of(packet);
  if (packet.size() < field::Seqno::kEnd || !is_data(header.opcode)) return std::nullopt;
  return header;
}

class RudpDecoder final : public PacketDecoder {
 public:
  [[nodiscard]] std::span<const OpcodeInfo> opcodes() const override { return kNames; }
  [[nodiscard]] std::span<const SelectorInfo> selectors() const override { return kSelectors; }

  [[nodiscard]] std::optional<std::size_t> opcode(ConstBytes packet) const override {
    const auto* const found = std::ranges::find(kCodes, header_of(packet).opcode);
    if (found == kCodes.end()) return std::nullopt;
    return found - kCodes.begin();
  }

  [[nodiscard]] std::optional<std::uint64_t> select(std::size_t /*selector*/,
                                                    ConstBytes packet) const override {
    const std::optional<PacketHeader> header = data_header_of(packet);
    if (!header) return std::nullopt;
    return header->sequence.value();
  }

  /// The header holds nothing that tells one lap of the sequence numbers from the next.
  [[nodiscard]] std::optional<std::uint64_t> identity(ConstBytes packet) const override {
    const std::optional<PacketHeader> header = data_header_of(packet);
    if (!header) return std::nullopt;
    return Field<48, 16>::of(static_cast<std::uint16_t>(header->opcode)) |
           Field<32, 16>::of(header->src_peer_id) | Field<16, 16>::of(header->length_bytes) |
           header->sequence.value();
  }

  [[nodiscard]] std::size_t header_bytes(ConstBytes packet) const override {
    return std::min(packet.size(), kPacketHeaderBytes);
  }

  [[nodiscard]] std::string summary(ConstBytes packet) const override {
    if (packet.size() < kPacketHeaderBytes) return fmt::format("a {}-byte runt", packet.size());
    const PacketHeader header = header_of(packet);
    const std::optional<std::size_t> known = opcode(packet);
    if (!known) return fmt::format("opcode 0x{:02X}", static_cast<unsigned>(header.opcode));
    return fmt::format("{} (sequence {})", kNames[*known].name, header.sequence.value());
  }

  [[nodiscard]] NamedValues fields(ConstBytes packet) const override {
    const auto bytes = padded_header(packet);
    const std::uint8_t* const at = bytes.data();
    const PacketHeader header = PacketHeader::read(at);
    NamedValues values{{"opcode", field::Opcode::get(at)},
                       {"src_peer_id", header.src_peer_id},
                       {"msg_id", Be32<4>::get(at)}};
    if (is_reply(header.opcode)) {
      values.push_back(
          {header.opcode == Opcode::kAck ? "ack_seq" : "nak_seq", header.sequence.value()});
      if (header.opcode == Opcode::kNak) values.push_back({"seq_mask", Be32<10>::get(at)});
    } else {
      values.insert(values.end(), {{"offset", Be32<8>::get(at)},
                                   {"rkey", Be16<12>::get(at)},
                                   {"length", header.length_bytes},
                                   {"seqno", header.sequence.value()},
                                   {"rdma_id", Be16<18>::get(at)}});
    }
    return values;
  }
};

}  // namespace

const PacketDecoder& decoder() {
  static const RudpDecoder instance;
  return instance;
}

}  // namespace hfisim::rudp
