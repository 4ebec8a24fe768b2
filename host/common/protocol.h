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
  EventSink* events = nullptr;
  /// Differs from node to node. It is the stack's only source of randomness and of identifiers.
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

struct Protocol {
  std::string_view name;
  DriverKind driver = DriverKind::kHfi;
  std::uint64_t max_message_bytes = 0;
  bool has_tags = false;
  bool has_synchronous_send = false;
  const PacketDecoder* decoder = nullptr;
  std::unique_ptr<StackBuilder> (*make_builder)() = nullptr;
  /// What Inspection::counters() gives before anything has happened.
  NamedValues (*zero_counters)() = nullptr;
};

}  // namespace hfisim
