// Reads a protocol's packets for fault rules and for people. It keeps no state, and accepts any
// bytes of any length.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "hfisim/base/bytes.h"
#include "hfisim/base/named_values.h"

namespace hfisim {

struct OpcodeInfo {
  std::string_view name;  ///< as the specification spells it
  bool is_connection = false;
};

/// A field that fault rules can select on, such as "psn".
struct SelectorInfo {
  std::string_view name;
  std::uint64_t max = 0;
  std::string_view meaning;
};

class PacketDecoder {
 public:
  virtual ~PacketDecoder() = default;

  [[nodiscard]] virtual std::span<const OpcodeInfo> opcodes() const = 0;
  [[nodiscard]] virtual std::span<const SelectorInfo> selectors() const = 0;

  /// An index into opcodes(), or nothing for an unknown opcode.
  [[nodiscard]] virtual std::optional<std::size_t> opcode(ConstBytes packet) const = 0;
  /// The value of selectors()[selector], or nothing if this packet lacks that field.
  [[nodiscard]] virtual std::optional<std::uint64_t> select(std::size_t selector,
                                                            ConstBytes packet) const = 0;
  /// Equal for a packet and its resends, and for no other between the same two nodes. Nothing for a
  /// packet that is never resent.
  [[nodiscard]] virtual std::optional<std::uint64_t> identity(ConstBytes packet) const = 0;
  /// Where the payload starts: at most packet.size().
  [[nodiscard]] virtual std::size_t header_bytes(ConstBytes packet) const = 0;

  /// A few words: "EXPTID (flow 0, generation 0, sequence 3)".
  [[nodiscard]] virtual std::string summary(ConstBytes packet) const = 0;
  /// Every header field, in wire order.
  [[nodiscard]] virtual NamedValues fields(ConstBytes packet) const = 0;
};

}  // namespace hfisim
