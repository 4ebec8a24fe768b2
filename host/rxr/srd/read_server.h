// Answers one peer's remote reads as a device would, with no part for the layer above (RXR-5).
#pragma once

#include <cstdint>
#include <list>

#include "hfisim/host/rxr/srd/shared.h"

namespace hfisim::rxr::srd {

class ReadServer {
 public:
  ReadServer(Shared& shared, PeerId peer) : shared_(shared), peer_(peer), reads_(&shared.memory) {}

  void on_read(std::uint32_t cookie, ConstBytes body);
  /// The next answer, with a body of at most `most_bytes`, or null.
  [[nodiscard]] Packet* next_packet(std::size_t most_bytes);
  [[nodiscard]] bool idle() const { return reads_.empty(); }
  void reset() { reads_.clear(); }

 private:
  struct Read {
    std::uint32_t cookie = 0;
    RemoteRanges from;
    std::uint64_t sent_bytes = 0;
  };

  Shared& shared_;
  const PeerId peer_;
  std::pmr::list<Read> reads_;
};

}  // namespace hfisim::rxr::srd
