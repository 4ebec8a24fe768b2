// All that CH3 knows of the network: a reliable, ordered byte stream to and from each peer (CH3-1).
#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "hfisim/driver/api/work.h"
#include "hfisim/host/ch3/wire.h"
#include "hfisim/host/common/endpoint.h"

namespace hfisim::ch3 {

inline constexpr PeerId kMaxPeers = 16384;

/// The writer's own number for a write.
using WriteToken = std::uint64_t;
/// For a write whose end is of no interest.
inline constexpr WriteToken kUntracked = std::numeric_limits<WriteToken>::max();

/// A channel calls these only from its progress(). They may write, watch and close.
class ChannelUser {
 public:
  /// The next bytes of that peer's stream, cut anywhere (CH3-3).
  virtual void on_bytes(PeerId peer, ConstBytes bytes) = 0;
  /// Comes once for each tracked write, when the channel is done with its payload. `taken` means
  /// that the peer has all of it, and all that was written before.
  virtual void on_written(PeerId peer, WriteToken token, bool taken) = 0;
  /// The peer is dead, and its stream closed.
  virtual void on_lost(PeerId peer) = 0;
  [[nodiscard]] virtual bool awaits(PeerId peer) const = 0;

 protected:
  ~ChannelUser() = default;
};

class Channel {
 public:
  virtual ~Channel() = default;

  /// Before any other call.
  virtual void attach(ChannelUser& user) = 0;
  [[nodiscard]] virtual EndpointAddress address_for(PeerId peer) const = 0;
  /// kOk, or why the stream could not be opened.
  [[nodiscard]] virtual Status open(PeerId peer, ConstBytes address, Instant now) = 0;
  /// Abandons the writes that have not been taken.
  virtual void close(PeerId peer, Instant now) = 0;

  /// Queues one packet, unbroken (CH3-2). It copies the header and the list, and borrows the bytes.
  virtual void write(PeerId peer, const HeaderBytes& header, std::span<const ConstBytes> payload,
                     WriteToken token, Instant now) = 0;
  /// Looks out for the peer's death, from now until the user no longer awaits it.
  virtual void watch(PeerId peer, Instant now) = 0;

  virtual void progress(Instant now) = 0;
  [[nodiscard]] virtual Deadline deadline() const = 0;
  virtual void spend(Work kind, std::size_t bytes) = 0;
  [[nodiscard]] virtual const Inspection& inspect() const = 0;
};

}  // namespace hfisim::ch3
