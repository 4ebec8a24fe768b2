// Optional: one-packet messages that run a handler instead of matching a receive. One peer's
// requests and replies run in the order sent, each exactly once.
#pragma once

#include <cstdint>
#include <span>

#include "hfisim/host/common/endpoint.h"

namespace hfisim {

inline constexpr std::size_t kMaxActiveArguments = 10;

/// Whoever is given one copies what it wants to keep before returning.
struct ActiveMessage {
  std::uint8_t handler = 0;
  std::span<const std::uint64_t> arguments;
  ConstBytes data;
};

class Replier {
 public:
  /// At most once. A reply has no completion.
  virtual void reply(const ActiveMessage& message) = 0;

 protected:
  ~Replier() = default;
};

/// Called from progress(). It may not call the endpoint.
class ActiveHandlers {
 public:
  /// `replier` is null for a reply, and for a request that wants none.
  virtual void on_active_message(PeerId peer, const ActiveMessage& message, bool is_reply,
                                 Replier* replier) = 0;

 protected:
  ~ActiveHandlers() = default;
};

class ActiveMessages {
 public:
  /// Without any, messages are acknowledged, counted and dropped.
  virtual void set_handlers(ActiveHandlers& handlers) = 0;
  /// The most data in a message to a connected peer.
  [[nodiscard]] virtual std::size_t max_active_bytes(PeerId peer) const = 0;
  /// Completes once it is acknowledged, with the data's length.
  virtual void request(OperationId id, PeerId peer, const ActiveMessage& message, bool wants_reply,
                       Instant now) = 0;

 protected:
  ~ActiveMessages() = default;
};

}  // namespace hfisim
