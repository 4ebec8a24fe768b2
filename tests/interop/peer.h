// One end of a conversation, on our PSM stack or on libpsm2. Every call throws if it fails.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "hfisim/base/bytes.h"
#include "hfisim/base/named_values.h"

namespace hfisim::interop {

struct ActiveContents {
  std::vector<std::uint64_t> arguments;
  std::vector<std::uint8_t> data;
  friend bool operator==(const ActiveContents&, const ActiveContents&) = default;
};

struct Address {
  std::uint64_t epid = 0;
  std::uint64_t handler = 0;
};

/// It has one operation open at a time. Its handler answers a request with the same contents.
class Peer {
 public:
  virtual ~Peer() = default;

  [[nodiscard]] virtual Address address() const = 0;
  virtual void connect(Address other) = 0;
  virtual void disconnect() = 0;

  virtual void send(ConstBytes message, std::uint64_t tag, bool synchronous) = 0;
  virtual void receive(Bytes buffer, std::uint64_t tag) = 0;
  virtual void request(const ActiveContents& contents) = 0;
  /// Makes progress. Gives the length of the send or receive, once, when it has completed.
  virtual std::optional<std::size_t> poll() = 0;

  [[nodiscard]] virtual NamedValues counters() const { return {}; }

  /// What its handler has been called with, for requests and replies alike.
  std::vector<ActiveContents> handled;
};

[[nodiscard]] std::unique_ptr<Peer> open_our_stack();
[[nodiscard]] std::unique_ptr<Peer> open_libpsm2();

}  // namespace hfisim::interop
