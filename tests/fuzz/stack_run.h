// Two connected endpoints of one protocol, whose operations, packets and time a script decides.
// Random bytes would fail a stack's first check. With no third node, no packet can name another
// peer's transfer.
#pragma once

#include "hfisim/host/common/protocol.h"
#include "tests/fuzz/wire.h"

namespace hfisim::fuzz {

/// A [host] key, and the values that a script chooses from. Times are in picoseconds.
struct KeyValues {
  std::string_view name;
  std::vector<std::uint64_t> values;
};

/// The ports of both nodes.
class Nics {
 public:
  virtual ~Nics() = default;
  virtual void attach(StackEnvironment& node) = 0;
  /// Puts what a node has posted on the wire.
  virtual void carry(std::uint32_t node) = 0;
  virtual void arrive(const Flight& flight, Instant now) = 0;
};

[[nodiscard]] PacketFormat format_of(const Protocol& protocol, std::size_t header_bytes);

void run_stack(const Protocol& protocol, std::span<const KeyValues> keys, Script& script,
               Wire& wire, Nics& nics);
void run_datagram_stack(const Protocol& protocol, std::span<const KeyValues> keys,
                        PacketFormat format, ConstBytes input);

}  // namespace hfisim::fuzz
