// Optional: looking at tagged messages before receiving them, and taking operations back.
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/host/common/endpoint.h"

namespace hfisim {

/// The oldest unexpected message that a receive of the same source, filter and scope would take.
struct Sighting {
  Status status = Status::kOk;  ///< kRevoked if the scope is, and then there is no message
  PeerId peer = 0;
  std::uint64_t tag = 0;
  std::uint64_t message_bytes = 0;
  std::optional<std::uint64_t> remote_data;
  std::uint64_t claim = 0;  ///< from claim(), for one receive_claimed() or discard()
};

/// A search does not poll. One that finds nothing is worth repeating after progress().
class Probing {
 public:
  /// Leaves the message where it is.
  [[nodiscard]] virtual std::optional<Sighting> peek(PeerId peer, TagFilter filter, Scope scope,
                                                     Instant now) = 0;
  /// A matched probe: hides the message from all other receives and probes.
  [[nodiscard]] virtual std::optional<Sighting> claim(PeerId peer, TagFilter filter, Scope scope,
                                                      Instant now) = 0;
  virtual void receive_claimed(const Receive& receive, std::uint64_t claim, Instant now) = 0;
  /// Throws the message away. Its send succeeds. Only with Abilities::discard.
  virtual void discard(std::uint64_t claim, Instant now);

 protected:
  ~Probing() = default;
};

/// An operation that is cancelled completes as kCancelled, with no bytes. If it is too late, or the
/// operation has completed, nothing changes.
class Cancelling {
 public:
  /// Takes the receive's id, peer and scope, and its filter unless it was untagged.
  virtual void cancel_receive(const Receive& receive, std::optional<TagFilter> filter,
                              Instant now) = 0;
  /// For a send that was posted with `will_cancel`. Only with Abilities::cancel_send.
  virtual void cancel_send(OperationId id, Instant now);

 protected:
  ~Cancelling() = default;
};

}  // namespace hfisim
