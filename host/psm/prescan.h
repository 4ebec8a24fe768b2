// Acts on the congestion marks of headers that still wait in the queue, so that a host which has
// fallen behind answers them early (docs/spec/psm-protocol.md CCA-10).
#pragma once

#include <cstdint>

#include "hfisim/host/psm/peer_table.h"

namespace hfisim::psm {

class Prescan {
 public:
  Prescan(SendPath& path, const PeerTable& peers) : path_(path), peers_(peers) {}

  /// Looks at each waiting entry that it has not seen yet.
  void scan();
  /// Called once for each entry, as its turn comes. True if scan() has seen it.
  [[nodiscard]] bool pass_entry();
  /// Takes the marks that scan() acts on off a packet that it has seen, so that none counts twice.
  /// False if nothing is left of the packet.
  [[nodiscard]] static bool unmark(Header& header);

 private:
  void act_on(const Header& header);

  SendPath& path_;
  const PeerTable& peers_;
  /// From the head of the queue.
  std::uint32_t seen_entries_ = 0;
};

}  // namespace hfisim::psm
