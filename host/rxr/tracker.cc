#include "hfisim/host/rxr/tracker.h"

#include <map>
#include <utility>

#include "hfisim/host/rxr/slot_id.h"
#include "hfisim/host/rxr/srd/wire.h"
#include "hfisim/host/rxr/wire.h"

namespace hfisim::rxr {
namespace {

using Tag = std::optional<std::uint64_t>;

/// One entry for each slot of each node, so it grows with the open operations alone.
class SlotTags {
 public:
  void set(std::uint32_t owner, std::uint64_t id, Tag tag) {
    slots_[{owner, SlotId::Index::get(id)}] = {id, tag};
  }
  [[nodiscard]] Tag get(std::uint32_t owner, std::uint64_t id) const {
    const auto found = slots_.find({owner, SlotId::Index::get(id)});
    return found != slots_.end() && found->second.first == id ? found->second.second : Tag{};
  }

 private:
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::pair<std::uint64_t, Tag>> slots_;
};

class RxrTracker final : public MessageTracker {
 public:
  std::optional<Message> follow(std::uint32_t src, std::uint32_t dst, ConstBytes packet) override {
    if (packet.size() < srd::Header::kBytes + srd::kReadBytes) return std::nullopt;
    const srd::Header outer = srd::Header::read(packet.data());
    const ConstBytes body = packet.subspan(srd::Header::kBytes);
    if (outer.kind == srd::Kind::kRead) {
      return answer(src, dst, load<std::uint32_t>(body.data() + 4), outer.cookie);
    }
    if (outer.kind == srd::Kind::kReadData) return message(receives_.get(dst, outer.cookie), false);

    const Layout* const layout = find_layout(Type{body[0]});
    if (outer.kind != srd::Kind::kSend || layout == nullptr || layout->fields.empty()) {
      return std::nullopt;
    }
    const std::optional<Parsed> parsed = parse(*layout, body);
    return parsed ? follow_rxr(src, dst, parsed->header) : std::nullopt;
  }

 private:
  static std::optional<Message> message(Tag tag, bool goes_back) {
    if (!tag) return std::nullopt;
    return Message{*tag, goes_back};
  }

  std::optional<Message> answer(std::uint32_t src, std::uint32_t dst, std::uint64_t tx_id,
                                std::uint64_t rx_id) {
    const Tag tag = sends_.get(dst, tx_id);
    receives_.set(src, rx_id, tag);
    return message(tag, true);
  }

  std::optional<Message> follow_rxr(std::uint32_t src, std::uint32_t dst, const Header& header) {
    if (header.type == Type::kData) return message(receives_.get(dst, header.rx_id), false);
    if (header.type == Type::kEor ||
        (header.type == Type::kCts && (header.flags & flag::kEmulatedRead) == 0)) {
      return answer(src, dst, header.tx_id, header.rx_id);
    }
    const Tag tag = (header.flags & flag::kTagged) != 0 ? Tag{header.tag} : std::nullopt;
    if (header.type == Type::kLongRtr) receives_.set(src, header.rx_id, std::nullopt);
    if (is_long_cts(header.type) || is_long_read(header.type)) sends_.set(src, header.tx_id, tag);
    return message(tag, false);
  }

  SlotTags sends_;
  SlotTags receives_;
};

}  // namespace

std::unique_ptr<MessageTracker> make_message_tracker() { return std::make_unique<RxrTracker>(); }

}  // namespace hfisim::rxr
