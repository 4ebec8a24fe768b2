// Routes each header queue entry, by its RHF and then by its opcode
// (docs/spec/psm-protocol.md 5.1). Whatever makes no sense is counted and dropped.
#pragma once

#include "hfisim/host/psm/active_receiver.h"
#include "hfisim/host/psm/peer_table.h"
#include "hfisim/host/psm/prescan.h"
#include "hfisim/host/psm/receiver.h"
#include "hfisim/host/psm/sender.h"
#include "hfisim/host/psm/warnings.h"

namespace hfisim::psm {

class Dispatcher {
 public:
  Dispatcher(SendPath& path, PeerTable& peers, Sender& sender, Receiver& receiver,
             ExpectedReceiver& expected, ActiveReceiver& active);

  void prescan() { prescan_.scan(); }
  void on_entry(const ReceivedPacket& packet);
  [[nodiscard]] const StrayLog& strays() const { return strays_; }

 private:
  void on_error(const ReceivedPacket& packet);
  void count_error_flags(std::uint64_t flags);
  void on_eager_overflow(const Header& header);
  void on_sequence_error(const ReceivedPacket& packet);

  void on_checked(const ReceivedPacket& packet, bool was_prescanned);
  void on_intact(const ReceivedPacket& packet);
  void on_sequenced(Peer& peer, const ReceivedPacket& packet);
  [[nodiscard]] Verdict deliver(Peer& peer, const ReceivedPacket& packet);
  void on_control(Peer& peer, const Header& header);
  /// Null, and counted, for a stray.
  [[nodiscard]] Peer* sender_of(const Header& header);

  SendPath& path_;
  Counters& counters_;
  PeerTable& peers_;
  Sender& sender_;
  Receiver& receiver_;
  ExpectedReceiver& expected_;
  ActiveReceiver& active_;
  Prescan prescan_;
  StrayLog strays_;
  TidErrorLog tid_errors_;
  /// The last eager payload found no buffer.
  bool ring_is_full_ = false;
};

}  // namespace hfisim::psm
