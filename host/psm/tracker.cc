#include "hfisim/host/psm/tracker.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "hfisim/host/psm/grant.h"
#include "hfisim/host/psm/header_fields.h"

namespace hfisim::psm {
namespace {

/// A resend can name an id that has since been given out again, though not many times over.
constexpr std::size_t kUsesRemembered = 4;

class PsmTracker final : public MessageTracker {
 public:
  std::optional<Message> follow(std::uint32_t src, std::uint32_t dst, ConstBytes packet) override {
    ends_window_.reset();
    if (packet.size() < kHeaderBytes) return std::nullopt;
    const Header header = Header::of(packet);
    const Opcode opcode = opcode_of(header);
    const bool goes_back = opcode == Opcode::kLongCts || opcode == Opcode::kExpTidCompletion ||
                           opcode == Opcode::kAck || opcode == Opcode::kNak;
    sender_ = goes_back ? dst : src;
    receiver_ = goes_back ? src : dst;
    const std::optional<Transfer> transfer = identify(header, packet);
    if (!transfer) return std::nullopt;
    return Message{transfer->tag, goes_back};
  }

  [[nodiscard]] std::optional<std::uint64_t> select(std::size_t /*selector*/) const override {
    return ends_window_;
  }

 private:
  enum class Id { kSendToken, kReceiveToken, kReceiveDescriptor, kSendDescriptor };
  struct Transfer {
    std::uint64_t tag = 0;
    std::uint64_t window_bytes = 0;  ///< those that travel as payload
  };
  struct Use {
    std::uint32_t reuse = 0;
    Transfer transfer;
  };

  /// EXPTID has room for no more of the reuse count (HDR-10).
  static Handle receive_descriptor(const Header& header) {
    const Handle id = FirstDescriptor::get(header);
    return {id.index, field::RdGenc::Bits::get(id.reuse)};
  }

  std::optional<Transfer> identify(const Header& header, ConstBytes packet) {
    const Opcode opcode = opcode_of(header);
    if (opcode == Opcode::kLongRts) {
      remember(Id::kSendToken, Token::handle(header.get<field::SendToken>()), {tag_of(header)});
    }
    if (is_tagged(opcode)) return Transfer{tag_of(header)};
    switch (opcode) {
      case Opcode::kLongCts:
        return on_cts(header, packet);
      case Opcode::kLongData:
        return recall(Id::kReceiveToken, Token::handle(header.get<field::ReceiveToken>()));
      case Opcode::kExpTid:
        return on_expected(header);
      case Opcode::kErrChkGen:
        return recall(Id::kReceiveDescriptor, receive_descriptor(header));
      case Opcode::kAck:
      case Opcode::kNak:
        // One on a go-back-N flow answers for all the messages on it.
        if (header.get<bth::Flow>() != kTidflowControl) return std::nullopt;
        [[fallthrough]];
      case Opcode::kExpTidCompletion:
        return recall(Id::kSendDescriptor, FirstDescriptor::get(header));
      default:
        return std::nullopt;
    }
  }

  std::optional<Transfer> on_cts(const Header& header, ConstBytes packet) {
    auto transfer = recall(Id::kSendToken, Token::handle(header.get<field::SendToken>()));
    if (!transfer) return std::nullopt;
    if (is_grant(packet)) {
      const std::uint8_t* bytes = payload_of(packet).data();
      transfer->window_bytes = grant_field::Length::get(bytes) - grant_field::Head::get(bytes) -
                               grant_field::Tail::get(bytes);
      remember(Id::kReceiveDescriptor, receive_descriptor(header), *transfer);
    } else {
      remember(Id::kReceiveToken, Token::handle(header.get<field::ReceiveToken>()), *transfer);
    }
    return transfer;
  }

  std::optional<Transfer> on_expected(const Header& header) {
    const auto transfer =
        recall(Id::kReceiveDescriptor, {header.get<bth::Flow>(), header.get<field::RdGenc>()});
    if (!transfer) return std::nullopt;
    remember(Id::kSendDescriptor, FirstDescriptor::get(header), *transfer);
    ends_window_ = header.get<field::Offset>() + header.payload_bytes() == transfer->window_bytes;
    return transfer;
  }

  void remember(Id kind, Handle id, Transfer transfer) {
    std::vector<Use>& uses = uses_[{kind, sender_, receiver_, id.index}];
    std::erase_if(uses, [&](const Use& use) { return use.reuse == id.reuse; });
    if (uses.size() == kUsesRemembered) uses.erase(uses.begin());
    uses.push_back({id.reuse, transfer});
  }

  [[nodiscard]] std::optional<Transfer> recall(Id kind, Handle id) const {
    const auto uses = uses_.find({kind, sender_, receiver_, id.index});
    if (uses == uses_.end()) return std::nullopt;
    const auto use = std::ranges::find(uses->second, id.reuse, &Use::reuse);
    return use == uses->second.end() ? std::nullopt : std::optional(use->transfer);
  }

  /// Ids are places in the hosts' pools, so this grows no larger than those.
  std::map<std::tuple<Id, std::uint32_t, std::uint32_t, std::uint32_t>, std::vector<Use>> uses_;
  // Of the packet that is being followed.
  std::uint32_t sender_ = 0;
  std::uint32_t receiver_ = 0;
  std::optional<std::uint64_t> ends_window_;
};

}  // namespace

std::unique_ptr<MessageTracker> make_message_tracker() { return std::make_unique<PsmTracker>(); }

}  // namespace hfisim::psm
