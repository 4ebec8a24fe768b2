// How a stack presents itself to the engine, which knows it in no other way.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "hfisim/base/events.h"
#include "hfisim/base/settings.h"
#include "hfisim/driver/api/datagram_driver.h"
#include "hfisim/driver/api/hfi_port.h"
#include "hfisim/host/common/endpoint.h"
#include "hfisim/host/common/packet_decoder.h"

namespace hfisim {

/// What a node gives its stack. All of it outlives the endpoint.
struct StackEnvironment {
  // One of these two, as Protocol::driver asks.
  HfiPort* hfi = nullptr;
  DatagramDriver* datagrams = nullptr;
  /// Reaches the endpoints that have the same `host`. Null if there is none, or no use for it.
  DatagramDriver* shared_memory = nullptr;
  std::uint32_t host = 0;
  /// The number that its peers know it by.
  PeerId self = 0;
  EventSink* events = nullptr;
  /// Differs with each node and restart. It is the stack's only source of randomness and of
  /// identifiers.
  std::uint64_t seed = 0;
  /// Multiplies every protocol timeout.
  double timer_scale = 1.0;
  /// Keeps asking a peer whether it is alive while an operation merely waits for it. An endpoint
  /// that does so always has a deadline, and so can never be seen to have stalled.
  bool watches_idle_peers = true;
};

/// Holds one scenario's [host] settings, and makes endpoints from them.
class StackBuilder {
 public:
  virtual ~StackBuilder() = default;
  virtual void declare(Settings& keys) = 0;
  /// Throws InputError if the settings contradict each other.
  virtual void validate() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Endpoint> build(const StackEnvironment& node) const = 0;
};

enum class DriverKind { kHfi, kDatagrams };

/// What a scenario may ask of a protocol beyond plain messages. The rest is refused.
struct Abilities {
  bool tags = false;
  bool tag_masks = false;
  /// Endpoint::send() and receive() match apart from all tagged messages.
  bool untagged_list = false;
  bool synchronous_send = false;
  bool ready_send = false;
  bool buffered_send = false;
  bool remote_data = false;
  bool probe = false;  ///< peek and claim
  bool discard = false;
  bool cancel_receive = false;
  bool cancel_send = false;
  bool remote_memory = false;
  bool atomics = false;
  bool active_messages = false;
  bool communicators = false;
  /// A drained endpoint may be destroyed, and a new one built on its driver. The new one connects
  /// to its peers, and they are not told.
  bool restart = false;
  bool shared_memory = false;
};

struct Protocol {
  std::string_view name;
  DriverKind driver = DriverKind::kHfi;
  std::uint64_t max_message_bytes = 0;
  std::uint64_t max_tag = ~std::uint64_t{0};
  Abilities can;
  const PacketDecoder* decoder = nullptr;
  std::unique_ptr<StackBuilder> (*make_builder)() = nullptr;
  /// What Inspection::counters() gives before anything has happened.
  NamedValues (*zero_counters)() = nullptr;
};

}  // namespace hfisim
