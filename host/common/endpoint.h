// What every stack offers: a non-blocking state machine that reads no clock and belongs to one
// thread. Post operations, call progress(), collect completions, and sleep until deadline() or
// until the NIC writes to memory.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hfisim/base/bytes.h"
#include "hfisim/base/named_values.h"
#include "hfisim/base/time.h"

namespace hfisim {

/// The application's own small number for a peer, chosen when it connects.
using PeerId = std::uint32_t;
inline constexpr PeerId kAnyPeer = std::numeric_limits<PeerId>::max();

/// Opaque bytes that a peer needs in order to connect, exchanged out of band.
using EndpointAddress = std::vector<std::uint8_t>;

/// The application's own number for an operation, returned in its one completion.
using OperationId = std::uint64_t;

/// The id in the completion that the target of a write gets, if the write carries remote data.
inline constexpr OperationId kRemoteWrite = std::numeric_limits<OperationId>::max();

enum class Status {
  kOk,
  kTruncated,
  kCancelled,
  kUnreachable,
  kDenied,  ///< the target refused a key, a range or a kind of access, and touched no memory
  kRevoked,
  kNotReady,  ///< the receive took a ready send that had come before it, and has no data
  kMistyped,  ///< the message ends inside one of the receive's elements
};

/// Messages match only within one context of one communicator. Most protocols have only this one.
struct Scope {
  std::uint16_t communicator = 0;
  std::uint8_t context = 0;
  friend bool operator==(Scope, Scope) = default;
};

struct Completion {
  OperationId id = 0;
  Status status = Status::kOk;
  PeerId peer = 0;
  std::uint64_t tag = 0;            ///< the message's own
  std::uint64_t length_bytes = 0;   ///< sent, or stored in the receive's buffers
  std::uint64_t message_bytes = 0;  ///< the whole message, even if it was truncated
  std::optional<std::uint64_t> remote_data;
};

/// The list of buffers is copied. The bytes belong to the stack until the completion.
struct Send {
  OperationId id = 0;
  PeerId peer = 0;
  std::span<const ConstBytes> buffers;
  /// For the receiver's completion.
  std::optional<std::uint64_t> remote_data;
  Scope scope;
  /// The caller will post nothing until this completes, so a stack may copy to complete it sooner.
  bool blocking = false;
  /// Cancelling::cancel_send() will follow. Until then the stack keeps the completion back.
  bool will_cancel = false;
};

struct Receive {
  OperationId id = 0;
  PeerId peer = kAnyPeer;
  std::span<const Bytes> buffers;
  Scope scope;
  std::uint32_t element_bytes = 1;
};

/// Matches a message if (its tag ^ `tag`) & `mask` is 0.
struct TagFilter {
  std::uint64_t tag = 0;
  std::uint64_t mask = ~std::uint64_t{0};
};

enum class SendMode {
  kStandard,
  kSynchronous,  ///< completes only once a receive has matched it
  kReady,        ///< the caller promises that the receive is posted
  kBuffered,     ///< copied during the call; it has no completion
};

/// Optional: messages that are matched by tag.
class TaggedMessages {
 public:
  virtual void send_tagged(const Send& send, std::uint64_t tag, SendMode mode, Instant now) = 0;
  virtual void receive_tagged(const Receive& receive, TagFilter filter, Instant now) = 0;

 protected:
  ~TaggedMessages() = default;
};

/// What a test bench may ask of a stack. None of it changes the stack's state.
class Inspection {
 public:
  /// Every counter, from zero, under its name in the specification.
  [[nodiscard]] virtual NamedValues counters() const = 0;
  /// Rises whenever data is accepted or acknowledged for the first time, and never for a retry.
  [[nodiscard]] virtual std::uint64_t advances() const = 0;
  /// No packet awaits sending or acknowledgement, and no answer is owed.
  [[nodiscard]] virtual bool drained() const = 0;
  /// What the stack waits for, each to follow "node 3 waits for": "an ACK of PSN 7 from node 1".
  /// It names a peer as "node <PeerId>".
  [[nodiscard]] virtual std::vector<std::string> awaited() const = 0;
  /// What it still holds, each to follow "node 3 still holds": "2 TID entries". Empty once every
  /// operation has completed and the stack has drained.
  [[nodiscard]] virtual std::vector<std::string> held() const = 0;
  /// What it has to say on closing, each to follow "node 3": "had 2 stray packets from LID 7".
  [[nodiscard]] virtual std::vector<std::string> closing_report() const { return {}; }
  /// Writes into a hand-made packet whatever routes it from this endpoint to a connected peer and
  /// identifies its sender there. Fields beyond the packet's end are left out.
  virtual void address_packet(PeerId peer, Bytes packet) const = 0;

 protected:
  ~Inspection() = default;
};

class ActiveMessages;
class Atomics;
class Cancelling;
class Communicators;
class Probing;
class RemoteMemory;

class Endpoint {
 public:
  virtual ~Endpoint() = default;

  /// What that peer must be given in order to connect.
  [[nodiscard]] virtual EndpointAddress address_for(PeerId peer) const = 0;
  /// Both ends connect, in either order. Operations may name the peer once this has completed.
  virtual void connect(OperationId id, PeerId peer, ConstBytes address, Instant now) = 0;
  /// Completes once all that was sent is acknowledged and the peer has agreed, or as unreachable.
  virtual void disconnect(OperationId id, PeerId peer, Instant now) = 0;

  /// Posting never fails for want of room: a stack queues what it cannot start.
  virtual void send(const Send& send, Instant now) = 0;
  virtual void receive(const Receive& receive, Instant now) = 0;

  /// Handles a bounded batch of packets, due timers and waiting sends.
  virtual void progress(Instant now) = 0;
  [[nodiscard]] virtual std::optional<Completion> next_completion() = 0;
  /// When to call progress() even if the NIC stays silent. A time that has passed means at once.
  [[nodiscard]] virtual Deadline deadline() const = 0;

  [[nodiscard]] virtual const Inspection& inspect() const = 0;
  // Each is null unless the protocol's Abilities call for it.
  [[nodiscard]] virtual TaggedMessages* tagged() { return nullptr; }
  [[nodiscard]] virtual Probing* probing() { return nullptr; }
  [[nodiscard]] virtual Cancelling* cancelling() { return nullptr; }
  [[nodiscard]] virtual RemoteMemory* remote_memory() { return nullptr; }
  [[nodiscard]] virtual Atomics* atomics() { return nullptr; }
  [[nodiscard]] virtual ActiveMessages* active_messages() { return nullptr; }
  [[nodiscard]] virtual Communicators* communicators() { return nullptr; }
};

}  // namespace hfisim
