#include "hfisim/driver/hfi_eager/eager_datagrams.h"

#include <algorithm>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/driver/api/hfi_driver.h"
#include "hfisim/driver/api/peer_book.h"

namespace hfisim {
namespace {

// Chosen: an opcode that PSM does not use, and two fields in the protocol's bytes of the header.
constexpr std::uint32_t kDatagramOpcode = 0xE0;
using DatagramLength = Le16<28>;
using SourceContext = Le16<30, 0, 8>;
using SourceSubcontext = Le16<30, 8, 3>;

struct EagerAddress {
  using Lid = Be16<0>;
  using Subcontext = Be16<2, 8, 3>;
  using Context = Be16<2, 0, 8>;
  using MaxBytes = Be16<4>;
  static constexpr std::size_t kBytes = 6;

  std::uint32_t lid = 0;
  std::uint32_t context = 0;
  std::uint32_t subcontext = 0;
  std::uint32_t max_datagram_bytes = 0;

  static EagerAddress decode(ConstBytes bytes) {
    if (bytes.size() != kBytes) {
      throw DriverError(fmt::format("an address of {} bytes is not an HFI context's, which has {}",
                                    bytes.size(), kBytes));
    }
    const std::uint8_t* const at = bytes.data();
    return {Lid::get(at), Context::get(at), Subcontext::get(at), MaxBytes::get(at)};
  }

  [[nodiscard]] DatagramAddress encode() const {
    DatagramAddress bytes(kBytes);
    Lid::set(bytes.data(), lid);
    Context::set(bytes.data(), context);
    Subcontext::set(bytes.data(), subcontext);
    MaxBytes::set(bytes.data(), max_datagram_bytes);
    return bytes;
  }

  [[nodiscard]] std::uint32_t key() const { return lid << 16 | subcontext << 8 | context; }
};

Header eager_header(const HfiContextInfo& from, const EagerAddress& to, std::size_t length_bytes) {
  return Header{}
      .set<lrh::Lnh>(lrh::kLnhBth)
      .set<lrh::Dlid>(to.lid)
      .set<lrh::Slid>(from.lid)
      .set_payload_bytes(static_cast<std::uint32_t>(length_bytes))
      .set<bth::Opcode>(kDatagramOpcode)
      .set<bth::PKey>(from.pkey)
      .set<bth::QpPrefix>(from.qp_prefix)
      .set<bth::Subcontext>(to.subcontext)
      .set<bth::Context>(to.context)
      .set<kdeth::KVer>(kdeth::kVersion)
      .set<kdeth::JobKey>(from.job_key)
      .set<DatagramLength>(length_bytes)
      .set<SourceContext>(from.context)
      .set<SourceSubcontext>(from.subcontext);
}

bool carries_whole_datagram(const ReceivedPacket& packet) {
  return rhf::RcvType::get(packet.rhf) == rhf::kEager &&
         packet.header.get<bth::Opcode>() == kDatagramOpcode &&
         packet.payload.size() == round_up(packet.header.get<DatagramLength>(), kDwordBytes);
}

struct EagerCounters {
  std::uint64_t tx_packets = 0;
  std::uint64_t tx_bytes = 0;
  std::uint64_t tx_busy = 0;
  std::uint64_t rx_packets = 0;
  std::uint64_t rx_bytes = 0;
  std::uint64_t rx_strangers = 0;
  std::uint64_t rx_errors = 0;
  std::uint64_t rx_malformed = 0;

  [[nodiscard]] NamedValues values() const {
    return {{"DatagramTxPackets", tx_packets}, {"DatagramTxBytes", tx_bytes},
            {"DatagramTxBusy", tx_busy},       {"DatagramRxPackets", rx_packets},
            {"DatagramRxBytes", rx_bytes},     {"DatagramRxStrangers", rx_strangers},
            {"DatagramRxErrors", rx_errors},   {"DatagramRxMalformed", rx_malformed}};
  }
};

class EagerDatagrams final : public DatagramDriver {
 public:
  explicit EagerDatagrams(HfiPort& port) : hfi_(port) {}

  [[nodiscard]] DatagramAddress address() const override {
    const HfiContextInfo& info = hfi_.info();
    return EagerAddress{info.lid, info.context, info.subcontext, hfi_.max_pio_payload_bytes()}
        .encode();
  }

  void add_peer(DatagramPeer peer, ConstBytes address) override {
    const EagerAddress decoded = EagerAddress::decode(address);
    peers_.add(peer, decoded, decoded.key());
  }

  [[nodiscard]] std::size_t max_datagram_bytes(DatagramPeer peer) const override {
    return limit_for(peers_.destination(peer));
  }

  // A context is not told whether its payloads share eager buffers, so each counts as taking one.
  // The ring keeps one spare, one is lent to the caller, and the one before that is freed with it.
  // Up to a quarter of the header queue has been read but not yet given back. Subcontexts that
  // do not poll all wait in the one hardware queue.
  [[nodiscard]] std::size_t receive_capacity() const override {
    const HfiContextInfo& info = hfi_.info();
    const std::uint32_t all =
        std::min(info.eager_buffers - 3, info.header_queue_entries / 4 * 3 - 1);
    return std::max(all / info.subcontexts, 1U);
  }

  [[nodiscard]] std::optional<SendTicket> send(DatagramPeer peer, ConstBytes head,
                                               std::span<const ConstBytes> borrowed) override {
    ensure(borrowed.size() <= kMaxBorrowedPieces, "a datagram has few enough pieces");
    const EagerAddress& to = peers_.destination(peer);
    const ConstBytes datagram = borrowed.empty() ? head : join(head, borrowed);
    ensure(datagram.size() <= limit_for(to), "a datagram fits the port");
    if (!hfi_.send_pio(eager_header(hfi_.info(), to, datagram.size()), datagram)) {
      ++counters_.tx_busy;
      return std::nullopt;
    }
    counters_.tx_bytes += datagram.size();
    return counters_.tx_packets++;
  }

  void flush() override {}
  [[nodiscard]] SendTicket sends_done() override { return counters_.tx_packets; }

  [[nodiscard]] std::optional<Datagram> poll() override {
    while (true) {
      if (polled_) hfi_.release(*polled_);
      polled_ = hfi_.poll();
      if (!polled_) return std::nullopt;
      if (rhf::Errors::get(polled_->rhf) != 0) {
        ++counters_.rx_errors;
      } else if (!carries_whole_datagram(*polled_)) {
        ++counters_.rx_malformed;
      } else {
        return unwrap(*polled_);
      }
    }
  }

  [[nodiscard]] NamedValues counters() const override { return counters_.values(); }
  void spend(Work kind, std::size_t bytes) override { hfi_.spend(kind, bytes); }

 private:
  [[nodiscard]] std::size_t limit_for(const EagerAddress& peer) const {
    return std::min(peer.max_datagram_bytes, hfi_.max_pio_payload_bytes());
  }

  // No time is charged: a CPU would write the pieces straight into the PIO ring, as send_pio()
  // does.
  ConstBytes join(ConstBytes head, std::span<const ConstBytes> borrowed) {
    joined_.assign(head.begin(), head.end());
    for (const ConstBytes piece : borrowed)
      joined_.insert(joined_.end(), piece.begin(), piece.end());
    return joined_;
  }

  Datagram unwrap(const ReceivedPacket& packet) {
    const Header& header = packet.header;
    Datagram datagram{.bytes = packet.payload.first(header.get<DatagramLength>())};
    ++counters_.rx_packets;
    counters_.rx_bytes += datagram.bytes.size();
    const EagerAddress from{header.get<lrh::Slid>(), header.get<SourceContext>(),
                            header.get<SourceSubcontext>()};
    datagram.source = peers_.sender(from.key());
    if (!datagram.source) ++counters_.rx_strangers;
    return datagram;
  }

  HfiDriver hfi_;
  PeerBook<EagerAddress, std::uint32_t> peers_;
  std::vector<std::uint8_t> joined_;
  /// Its payload is lent to the caller until the next poll().
  std::optional<ReceivedPacket> polled_;
  EagerCounters counters_;
};

}  // namespace

std::unique_ptr<DatagramDriver> make_eager_datagram_driver(HfiPort& port) {
  return std::make_unique<EagerDatagrams>(port);
}

NamedValues zero_eager_datagram_counters() { return EagerCounters{}.values(); }

ConstBytes carried_datagram(ConstBytes hfi_packet) {
  if (hfi_packet.size() < kHeaderBytes) return hfi_packet.last(0);
  const ConstBytes payload = hfi_packet.subspan(kHeaderBytes);
  return payload.first(
      std::min<std::size_t>(payload.size(), DatagramLength::get(hfi_packet.data())));
}

DatagramAddress eager_datagram_address(const HfiContextInfo& context) {
  return EagerAddress{context.lid, context.context, context.subcontext}.encode();
}

void write_eager_header(Bytes hfi_packet, const HfiContextInfo& from, ConstBytes to_address,
                        std::size_t datagram_bytes) {
  const Header header = eager_header(from, EagerAddress::decode(to_address), datagram_bytes);
  std::copy_n(header.bytes.begin(), std::min(header.bytes.size(), hfi_packet.size()),
              hfi_packet.begin());
}

}  // namespace hfisim
