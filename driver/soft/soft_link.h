// Carries whole packets between software HFIs over a datagram port, paced by link credits. Packets
// to one peer arrive in order and at most once. Nothing is sent again: that is the protocol's job.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "hfisim/base/events.h"
#include "hfisim/driver/api/datagram_driver.h"
#include "hfisim/driver/soft/link_credits.h"
#include "hfisim/driver/soft/reassembly.h"
#include "hfisim/model/logic/fifo.h"

namespace hfisim::soft {

struct LinkCounters {
  std::uint64_t sent = 0;
  std::uint64_t sent_credit_only = 0;
  std::uint64_t given_up = 0;  ///< packets; all the others count datagrams
  std::uint64_t received = 0;
  std::uint64_t lost = 0;
  std::uint64_t late = 0;
  std::uint64_t from_strangers = 0;
  std::uint64_t from_other_runs = 0;
  std::uint64_t malformed = 0;

  [[nodiscard]] NamedValues values() const;
};

class SoftLink {
 public:
  SoftLink(DatagramDriver& driver, PacketPool& pool, EventSink& events, std::uint32_t run_id);

  void add_peer(std::uint32_t nic, ConstBytes address);
  [[nodiscard]] bool has_peer(std::uint32_t nic) const {
    return nic < peers_.size() && peers_[nic] != nullptr;
  }

  /// Queues a packet for a peer. It leaves in a later transmit().
  void enqueue(std::uint32_t nic, PacketPtr packet);
  /// Whether senders should wait for that peer's queue to shorten. Never true of a silent peer,
  /// which must not hold up traffic to the others.
  [[nodiscard]] bool is_congested(std::uint32_t nic) const;

  /// Empties the port, and appends the packets that are now whole. True if anything came.
  bool receive(Instant now, Fifo<PacketPtr>& arrivals);
  /// Sends what credits allow, and gives peers more unless `withhold_credit`. True if it did any.
  bool transmit(Instant now, bool withhold_credit);

  [[nodiscard]] Deadline deadline() const { return deadline_; }
  [[nodiscard]] bool idle() const;
  [[nodiscard]] const LinkCounters& counters() const { return counters_; }

 private:
  struct Peer {
    std::uint32_t nic = 0;
    std::size_t datagram_bytes = 0;
    LinkCredits credits;
    Fifo<PacketPtr> waiting;
    std::size_t cut_bytes = 0;  ///< how much of the oldest waiting packet has left
    SendTicket last_ticket = 0;
    Reassembly reassembly;
    bool is_active = false;

    [[nodiscard]] bool is_idle() const {
      return waiting.empty() && credits.is_settled() && !reassembly.awaits_pieces();
    }
  };

  /// A packet whose bytes the port may still read.
  struct Loan {
    SendTicket ticket = 0;
    PacketPtr packet;
  };

  void activate(Peer& peer);
  void accept(const Datagram& datagram, Instant now, Fifo<PacketPtr>& arrivals);
  /// False if the port is busy.
  bool serve(Peer& peer, Instant now, std::size_t window);
  /// Fills in the next datagram's records, and returns how many of the first to copy, not lend.
  std::size_t choose_records(Peer& peer);
  bool send_datagram(Peer& peer, bool has_records, std::size_t window);
  void give_up(Peer& peer);
  bool reclaim_loans();

  DatagramDriver& driver_;
  PacketPool& pool_;
  EventSink& events_;
  std::uint32_t run_id_;
  std::vector<std::unique_ptr<Peer>> peers_;  ///< by NIC
  std::size_t peer_count_ = 0;
  std::size_t window_ = 0;
  std::vector<Peer*> active_;  ///< those with anything to send, to wait for or to answer
  Fifo<Loan> loans_;
  Deadline deadline_;
  LinkCounters counters_;
  Contents contents_;
  std::vector<std::uint8_t> head_;
};

}  // namespace hfisim::soft
