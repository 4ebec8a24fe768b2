// Peers' writes, reads and atomics on this endpoint's memory. A request that fails any check
// touches nothing, and its initiator is told (RXR-36, RXR-W8, RXR-W9).
#pragma once

#include "hfisim/host/rxr/sender.h"
#include "hfisim/host/rxr/transfers.h"

namespace hfisim::rxr {

class Target {
 public:
  Target(Context& context, Sender& sender, Transfers& transfers)
      : context_(context), sender_(sender), transfers_(transfers) {}

  void on_write(Peer& peer, const Parsed& request);
  void on_read(Peer& peer, const Header& request);
  /// Once its turn has come.
  void on_atomic(Peer& peer, const Parsed& request);

 private:
  [[nodiscard]] std::optional<ExposedMemory> admit(Peer& peer, const Header& request, bool is_sound,
                                                   Access wanted);

  Context& context_;
  Sender& sender_;
  Transfers& transfers_;
};

}  // namespace hfisim::rxr
