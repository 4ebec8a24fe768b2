// Reads a protocol's packets for fault rules and for people. It keeps no state, and accepts any
// bytes of any length.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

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
  bool is_flag = false;  ///< written as true or false
  /// One packet cannot show it, so MessageTracker::select() gives it instead of the decoder.
  bool is_tracked = false;
};

/// Follows a run's packets, in the order sent, to tell which tagged message each one serves.
class MessageTracker {
 public:
  struct Message {
    std::uint64_t tag = 0;
    bool goes_back = false;  ///< the packet goes from the message's receiver to its sender
  };
  virtual ~MessageTracker() = default;
  /// Nothing for a packet that serves no one message. Its memory does not grow with a run's length.
  virtual std::optional<Message> follow(std::uint32_t src, std::uint32_t dst,
                                        ConstBytes packet) = 0;
  /// A tracked selector of the packet that was last followed, or nothing if it lacks that.
  [[nodiscard]] virtual std::optional<std::uint64_t> select(std::size_t /*selector*/) const {
    return std::nullopt;
  }
};

/// Reads a run's packets for people. Where they carry another protocol's, it shows those too, which
/// can take what earlier packets have told.
class PacketNarrator {
 public:
  virtual ~PacketNarrator() = default;
  /// Takes each packet that a stack sends, in order. Its memory does not grow with a run's length.
  virtual void follow(std::uint32_t src, std::uint32_t dst, ConstBytes packet) = 0;
  /// As the decoder's, of the packet that was last followed.
  [[nodiscard]] virtual std::string summary(ConstBytes packet) const = 0;
  [[nodiscard]] virtual NamedValues fields(ConstBytes packet) const = 0;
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
  /// The reverse of fields(): a packet of opcodes()[opcode], with the lengths and constants that
  /// make it well formed unless `fields` says otherwise, and 0 elsewhere. Throws InputError for a
  /// field that it lacks or a value that does not fit.
  [[nodiscard]] virtual std::vector<std::uint8_t> build(std::size_t opcode,
                                                        const NamedValues& fields,
                                                        ConstBytes payload) const;

  /// Null if the protocol's packets do not show their message's tag.
  [[nodiscard]] virtual std::unique_ptr<MessageTracker> make_tracker() const { return nullptr; }
  /// Never null.
  [[nodiscard]] virtual std::unique_ptr<PacketNarrator> make_narrator() const;
};

}  // namespace hfisim
