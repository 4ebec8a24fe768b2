// Routes each header queue entry, by its RHF and then by its opcode
// (docs/spec/psm-protocol.md 5.1). Whatever makes no sense is counted and dropped.
#pragma once

#include "hfisim/host/psm/peer_table.h"
#include "hfisim/host/psm/receiver.h"
#include "hfisim/host/psm/sender.h"

namespace hfisim::psm {

class Dispatcher {
 public:
  Dispatcher(Context& context, PeerTable& peers, Sender& sender, Receiver& receiver,
             ExpectedReceiver& expected);

  void on_entry(const ReceivedPacket& packet);

 private:
  void on_error(const ReceivedPacket& packet);
  void count_error_flags(std::uint64_t flags);
  void on_eager_overflow(const Header& header);
  void on_sequence_error(const ReceivedPacket& packet);

  void on_intact(const ReceivedPacket& packet);
  void on_sequenced(Peer& peer, const ReceivedPacket& packet);
  [[nodiscard]] Verdict deliver(Peer& peer, const ReceivedPacket& packet);
  void on_control(Peer& peer, const Header& header);
  /// Null, and counted, for a stray.
  [[nodiscard]] Peer* sender_of(const Header& header);

  Counters& counters_;
  PeerTable& peers_;
  Sender& sender_;
  Receiver& receiver_;
  ExpectedReceiver& expected_;
};

}  // namespace hfisim::psm
