#include "hfisim/driver/memory/memory_hub.h"

#include <algorithm>
#include <array>
#include <utility>

#include "hfisim/driver/api/peer_book.h"

namespace hfisim {
namespace {

constexpr std::size_t kDatagramBytes = 8 * kKiB;
constexpr std::size_t kAddressBytes = sizeof(std::uint32_t);
/// A port advertises a quarter of its queue, so that a few senders that each keep to it find room.
constexpr std::size_t kQueueSlots = 256;
constexpr std::size_t kAdvertisedSlots = kQueueSlots / 4;

}  // namespace

class MemoryHub::Port final : public DatagramDriver {
 public:
  Port(const MemoryHub& hub, std::function<void()> wake, DatagramDriver* cpu)
      : hub_(hub),
        number_(static_cast<std::uint32_t>(hub.ports_.size())),
        wake_(std::move(wake)),
        cpu_(cpu) {}

  [[nodiscard]] DatagramAddress address() const override {
    DatagramAddress bytes(kAddressBytes);
    store<std::uint32_t>(bytes.data(), number_);
    return bytes;
  }

  void add_peer(DatagramPeer peer, ConstBytes address) override {
    if (address.size() != kAddressBytes ||
        load<std::uint32_t>(address.data()) >= hub_.ports_.size()) {
      throw DriverError("add_peer: the address is not that of a port on this host");
    }
    const auto number = load<std::uint32_t>(address.data());
    peers_.add(peer, hub_.ports_[number].get(), number);
  }

  [[nodiscard]] std::size_t max_datagram_bytes(DatagramPeer /*peer*/) const override {
    return kDatagramBytes;
  }
  [[nodiscard]] std::size_t receive_capacity() const override { return kAdvertisedSlots; }

  [[nodiscard]] std::optional<SendTicket> send(DatagramPeer peer, ConstBytes head,
                                               std::span<const ConstBytes> borrowed) override {
    if (!peers_.destinations().contains(peer)) {
      throw DriverError("send: the peer has not been added");
    }
    Port& to = *peers_.destination(peer);
    if (to.arrived_ - to.taken_ == kQueueSlots) {
      ++busy_;
      note(to.blocked_, this);
      return std::nullopt;
    }
    Slot& slot = to.queue_[to.arrived_ % kQueueSlots];
    slot.sender = number_;
    slot.bytes.reserve(kDatagramBytes);
    slot.bytes.assign(head.begin(), head.end());
    for (const ConstBytes piece : borrowed) {
      slot.bytes.insert(slot.bytes.end(), piece.begin(), piece.end());
    }
    if (slot.bytes.size() > kDatagramBytes) throw DriverError("send: the datagram is too long");
    ++to.arrived_;
    note(unwoken_, &to);
    spend(Work::kCopy, slot.bytes.size());
    return sent_++;
  }

  void flush() override { wake_all(unwoken_); }
  [[nodiscard]] SendTicket sends_done() override { return sent_; }

  [[nodiscard]] std::optional<Datagram> poll() override {
    if (taken_ == arrived_) return std::nullopt;
    Slot& slot = queue_[taken_++ % kQueueSlots];
    polled_.swap(slot.bytes);
    wake_all(blocked_);
    return Datagram{peers_.sender(slot.sender), polled_};
  }

  [[nodiscard]] NamedValues counters() const override {
    return {{"memory_sent", sent_}, {"memory_received", taken_}, {"memory_busy", busy_}};
  }

  void spend(Work kind, std::size_t bytes) override {
    if (cpu_ != nullptr) cpu_->spend(kind, bytes);
  }

 private:
  /// Its vector keeps its capacity, so a steady state allocates nothing.
  struct Slot {
    std::uint32_t sender = 0;
    std::vector<std::uint8_t> bytes;
  };

  static void note(std::vector<Port*>& ports, Port* port) {
    if (std::ranges::find(ports, port) == ports.end()) ports.push_back(port);
  }
  static void wake_all(std::vector<Port*>& ports) {
    for (const Port* port : ports) port->wake_();
    ports.clear();
  }

  const MemoryHub& hub_;
  const std::uint32_t number_;
  const std::function<void()> wake_;
  DatagramDriver* const cpu_;
  PeerBook<Port*, std::uint32_t> peers_;

  std::array<Slot, kQueueSlots> queue_;
  std::uint64_t arrived_ = 0;
  std::uint64_t taken_ = 0;
  std::vector<std::uint8_t> polled_;
  std::vector<Port*> blocked_;  ///< those that found this port full
  std::vector<Port*> unwoken_;  ///< those sent to since the last flush
  std::uint64_t sent_ = 0;
  std::uint64_t busy_ = 0;
};

MemoryHub::MemoryHub() = default;
MemoryHub::~MemoryHub() = default;

DatagramDriver& MemoryHub::open(std::function<void()> wake, DatagramDriver* cpu) {
  return *ports_.emplace_back(std::make_unique<Port>(*this, std::move(wake), cpu));
}

}  // namespace hfisim
