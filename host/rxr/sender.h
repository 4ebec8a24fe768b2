// The operations whose data leaves this endpoint: messages, writes, atomics, and the responses to
// emulated reads. It stores no packet: it builds each when the reliable layer has room.
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/host/rxr/peer.h"
#include "hfisim/host/rxr/segments.h"

namespace hfisim::rxr {

struct Outbound : Pooled {
  enum class Kind { kMessage, kWrite, kAtomic, kResponse };

  /// All that is forgotten if the operation starts again.
  struct Progress {
    std::optional<Type> type;  ///< chosen with the first packet
    std::uint32_t msg_id = 0;
    std::uint32_t rx_id = 0;
    std::uint64_t sent_bytes = 0;
    std::uint64_t window_end = 0;
    std::size_t undelivered_packets = 0;
    std::optional<std::uint32_t> credits;
    RemoteRanges lent;
    bool is_irrevocable = false;  ///< the peer has acted on it
  };

  Outbound(Context& context, Peer& to, Kind what)
      : peer(to), kind(what), data(context.shared.memory) {}

  Peer& peer;
  const Kind kind;
  OperationId id = 0;
  Segments<ConstBytes> data;
  std::uint64_t length_bytes = 0;
  std::optional<std::uint64_t> tag;
  std::optional<std::uint64_t> remote_data;
  RemoteRanges targets;  ///< for a response, in this endpoint's memory

  Datatype datatype{};
  AtomicOp op{};
  Bytes previous;

  Progress progress;
  Link<Outbound> of_peer{this};
  Link<Outbound> turn{this};
  srd::Watch watch;
};

class Sender {
 public:
  explicit Sender(Context& context) : context_(context) {}

  void send(Peer& peer, const Send& send, std::optional<std::uint64_t> tag);
  void write(Peer& peer, const Send& send, const RemoteRanges& targets);
  void atomic(Peer& peer, const Atomic& atomic, const RemoteRanges& targets);
  /// For an RTR that has passed its checks.
  void respond(Peer& peer, const Header& request);

  [[nodiscard]] srd::Packet* next_packet(Peer& peer);
  void on_delivered(Peer& peer, const srd::Packet& packet);
  // Each is false if no operation was waiting for the packet.
  [[nodiscard]] bool on_cts(Peer& peer, const Header& cts);
  [[nodiscard]] bool on_eor(Peer& peer, const Header& eor);
  [[nodiscard]] bool on_atomic_response(Peer& peer, const Parsed& response);
  [[nodiscard]] bool on_receipt(Peer& peer, std::uint32_t tx_id, srd::Outcome outcome);

  /// The peer's endpoint is gone. With a successor, what it had not acted on starts again.
  void abandon(Peer& peer, bool has_successor);

  [[nodiscard]] std::size_t sends() const { return sends_.in_use(); }
  [[nodiscard]] std::size_t responses() const { return responses_.in_use(); }

 private:
  Outbound& open(Peer& peer, Outbound::Kind kind, OperationId id,
                 std::span<const ConstBytes> buffers);
  [[nodiscard]] srd::Packet* next_request(Peer& peer);
  [[nodiscard]] srd::Packet* next_data(Peer& peer);
  [[nodiscard]] srd::Packet& next_response(Outbound& response);
  void start(Outbound& send);
  [[nodiscard]] std::uint32_t request_credits(Outbound& send);
  [[nodiscard]] srd::Packet& fill(Outbound& send, Header& header, std::uint64_t most_bytes);
  void give_back(Outbound& send);
  void finish(Outbound& send, Status status);

  Context& context_;
  Pool<Outbound> sends_;
  Pool<Outbound> responses_;  ///< RXR-39's separate table of read slots
};

}  // namespace hfisim::rxr
