// The data that comes to this endpoint, once it has somewhere to go: matched messages, peers'
// writes and its own reads. It grants the credits for them.
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/host/common/matching.h"
#include "hfisim/host/rxr/peer.h"
#include "hfisim/host/rxr/segments.h"

namespace hfisim::rxr {

struct Inbound : Pooled, UnexpectedEntry {
  enum class Kind { kMessage, kAtomic, kWrite, kRead };

  /// Data that came before its receive, or for a held atomic the whole packet.
  struct Piece {
    std::uint64_t offset = 0;
    std::size_t size_bytes = 0;
    Buffer buffer;
    [[nodiscard]] ConstBytes bytes() const { return buffer.bytes().first(size_bytes); }
  };

  Inbound(Context& context, Peer& from, Kind what, const Header& request);

  [[nodiscard]] bool is_whole() const { return received_bytes == length_bytes; }

  Peer& peer;
  const Kind kind;
  Type type;  ///< of its request; READ_RTR stands for a device read, which has none
  const bool is_tagged;
  const std::uint32_t msg_id;
  std::uint32_t tx_id;
  const std::uint64_t credit_request;
  const std::uint64_t length_bytes;
  const std::optional<std::uint64_t> remote_data;
  const RemoteRanges targets;  ///< for a write in this endpoint's memory, for a read in the peer's
  const RemoteRanges sources;

  // Until it is matched.
  bool is_held = false;
  bool is_claimed = false;
  bool is_lost = false;  ///< claimed, and its sender has gone with the rest of it
  std::pmr::vector<Piece> pieces;

  bool has_begun = false;
  std::optional<OperationId> id;  ///< nothing if it has no completion
  Segments<Bytes> buffers;
  std::uint64_t received_bytes = 0;
  std::uint64_t window_start = 0;
  std::uint64_t window_end = 0;
  std::uint64_t credits = 0;

  Link<Inbound> of_peer{this};
  Link<Inbound> turn{this};
  srd::Watch watch;
};

class Transfers {
 public:
  explicit Transfers(Context& context)
      : context_(context), free_credits_(context.config.receive_buffers) {}

  [[nodiscard]] Pool<Inbound>& table() { return table_; }
  [[nodiscard]] const Pool<Inbound>& table() const { return table_; }

  void read(Peer& peer, const Receive& into, const RemoteRanges& from);
  /// Fetches the rest of a message or a write, whose first data has been placed. May release it.
  void begin(Inbound& transfer);
  /// For a message. It does not count the bytes.
  void place(Inbound& message, std::uint64_t offset, ConstBytes data);
  /// Takes more data for a transfer that has begun, and may release it. False if the data lies
  /// outside its window (RXR-W3).
  [[nodiscard]] bool add(Inbound& transfer, std::uint64_t offset, ConstBytes data);

  // Each is false if no transfer was waiting for the packet.
  [[nodiscard]] bool on_data(Peer& peer, const Parsed& packet);
  [[nodiscard]] bool on_read_data(Peer& peer, std::uint32_t rx_id, std::uint64_t offset,
                                  ConstBytes data);
  [[nodiscard]] bool on_read_denied(Peer& peer, std::uint32_t rx_id);

  /// Gives its completion, if it has one, and releases it.
  void finish(Inbound& transfer, Status status);
  /// The peer's endpoint is gone. With a successor, the reads that have no data yet start again.
  void abandon(Peer& peer, bool has_successor);

  [[nodiscard]] std::uint64_t granted_credits() const {
    return context_.config.receive_buffers - free_credits_;
  }

 private:
  void start_read(Inbound& read);
  void request_read(Inbound& read);
  void read_with_device(Inbound& transfer, const RemoteRanges& from);
  void answer_and_finish(Inbound& transfer);
  void deny(Inbound& transfer);

  void ask_for_credits(Inbound& transfer);
  void grant_credits(Peer& peer);
  void open_window(Inbound& transfer, std::uint64_t packets);
  void return_credits(Inbound& transfer);

  Context& context_;
  Pool<Inbound> table_;
  std::uint64_t free_credits_;
  std::uint64_t peers_with_credits_ = 0;
  LinkedList<Peer> starved_;
};

}  // namespace hfisim::rxr
