#include "hfisim/host/ch3/decoder.h"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "hfisim/host/ch3/wire.h"
#include "hfisim/host/rudp/decoder.h"
#include "hfisim/host/rudp/wire.h"

namespace hfisim::ch3 {
namespace {

/// What one of RUDP's data packets holds of the stream.
struct Piece {
  bool is_header = false;
  PacketType type{};         ///< for payload, that of the header before it
  std::uint32_t offset = 0;  ///< in the payload
};

/// `data` has a header's length.
Header header_in(ConstBytes data) {
  HeaderBytes bytes{};
  std::ranges::copy(data.first(bytes.size()), bytes.begin());
  return Header::read(bytes);
}

bool has_payload(const Header& header) {
  const bool is_eager = header.type == PacketType::kEagerSend ||
                        header.type == PacketType::kEagerSyncSend ||
                        header.type == PacketType::kReadySend;
  return header.type == PacketType::kRendezvousSend || (is_eager && header.data_bytes > 0);
}

/// One direction of a connection. A header is one RUDP message and its payload the next, so only
/// its place in the stream tells a header from 48 bytes of payload.
class Stream {
 public:
  /// Nothing for a packet whose place is not known, since one before it has yet to be seen.
  std::optional<Piece> place(const rudp::PacketHeader& carrier, ConstBytes data) {
    const std::int64_t ahead = carrier.sequence.ahead_of(next_);
    if (carrier.src_peer_id != connection_ || ahead < -static_cast<std::int64_t>(seen_)) {
      *this = {};
      connection_ = carrier.src_peer_id;
    } else if (seen_ > 0 && ahead != 0) {
      return ahead > 0 ? std::nullopt : std::optional(recent_[(seen_ + ahead) % kRemembered]);
    }
    const std::optional<Piece> piece = advance(carrier.opcode == rudp::Opcode::kLast, data);
    if (!piece) return std::nullopt;
    if (recent_.size() < kRemembered) recent_.emplace_back();
    recent_[seen_++ % kRemembered] = *piece;
    next_ = carrier.sequence.next();
    return piece;
  }

 private:
  /// As far back as a sequence number can point.
  static constexpr std::size_t kRemembered = (rudp::Sequence::kMax + 1) / 2;

  std::optional<Piece> advance(bool ends_message, ConstBytes data) {
    if (const std::optional<Piece> piece = payload_due_) {
      payload_due_->offset += static_cast<std::uint32_t>(data.size());
      if (ends_message) payload_due_.reset();
      return piece;
    }
    if (!ends_message || data.size() != kPacketHeaderBytes) return std::nullopt;
    const Header header = header_in(data);
    if (name_of(header.type).empty()) return std::nullopt;
    if (has_payload(header)) payload_due_ = Piece{.type = header.type};
    return Piece{.is_header = true, .type = header.type};
  }

  std::uint32_t connection_ = 0;
  rudp::Sequence next_;
  std::optional<Piece> payload_due_;
  std::uint64_t seen_ = 0;
  std::vector<Piece> recent_;  ///< a ring, for the resends
};

/// What tells a header from others of its type.
std::string particulars(const Header& header) {
  switch (header.type) {
    case PacketType::kEagerSyncAck:
    case PacketType::kClearToSend:
      return fmt::format("send {}", header.sender_req_id);
    case PacketType::kRendezvousSend:
      return fmt::format("receive {}", header.receiver_req_id);
    case PacketType::kCancelSendRequest:
      return fmt::format("tag {}, send {}", header.match.tag, header.sender_req_id);
    case PacketType::kCancelSendResponse:
      return fmt::format("send {}, ack {}", header.sender_req_id, header.ack);
    case PacketType::kClose:
      return fmt::format("ack {}", header.ack);
    case PacketType::kRevoke:
      return fmt::format("context {}", header.revoked_comm);
    default:
      return fmt::format("tag {}, {} bytes", header.match.tag, header.data_bytes);
  }
}

class Narrator final : public PacketNarrator {
 public:
  void follow(std::uint32_t src, std::uint32_t dst, ConstBytes packet) override {
    piece_.reset();
    if (packet.size() <= rudp::kPacketHeaderBytes) return;  // a reply or a keep-alive
    const auto carrier = rudp::PacketHeader::read(packet.data());
    const ConstBytes data = data_of(packet);
    if (!rudp::is_data(carrier.opcode) || carrier.length_bytes != data.size()) return;
    piece_ = streams_[{src, dst}].place(carrier, data);
    if (piece_ && piece_->is_header && data.size() != kPacketHeaderBytes) piece_.reset();
  }

  [[nodiscard]] std::string summary(ConstBytes packet) const override {
    std::string carrier = rudp::decoder().summary(packet);
    if (!piece_) return carrier;
    const ConstBytes data = data_of(packet);
    if (piece_->is_header) {
      return fmt::format("{} ({}) in {}", name_of(piece_->type), particulars(header_in(data)),
                         carrier);
    }
    return fmt::format("payload {}-{} of {} in {}", piece_->offset,
                       piece_->offset + data.size() - 1, name_of(piece_->type), carrier);
  }

  [[nodiscard]] NamedValues fields(ConstBytes packet) const override {
    NamedValues values = rudp::decoder().fields(packet);
    if (piece_ && piece_->is_header) {
      for (const auto& [name, value] : header_in(data_of(packet)).fields()) {
        values.push_back({"ch3_" + name, value});
      }
    } else if (piece_) {
      values.push_back({"ch3_payload_offset", piece_->offset});
    }
    return values;
  }

 private:
  static ConstBytes data_of(ConstBytes packet) { return packet.subspan(rudp::kPacketHeaderBytes); }

  std::map<std::pair<std::uint32_t, std::uint32_t>, Stream> streams_;
  std::optional<Piece> piece_;
};

}  // namespace

const PacketDecoder& decoder() {
  static const std::unique_ptr<PacketDecoder> instance = rudp::make_carrier_decoder(
      []() -> std::unique_ptr<PacketNarrator> { return std::make_unique<Narrator>(); });
  return *instance;
}

}  // namespace hfisim::ch3
