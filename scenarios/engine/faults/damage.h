// What the altering faults do to a packet's bytes, checks and link status.
#pragma once

#include <optional>
#include <utility>

#include "hfisim/base/packet.h"
#include "hfisim/base/random.h"
#include "hfisim/scenarios/engine/faults/framing.h"
#include "hfisim/scenarios/engine/scenario/fault_rule.h"

namespace hfisim {

/// Where a protocol's header and payload lie among the bytes on the wire, before any damage.
struct Extent {
  std::size_t header = 0;
  std::size_t payload = 0;
  std::size_t end = 0;
};

[[nodiscard]] Extent extent_of(ConstBytes wire, const Framing& framing,
                               const PacketDecoder& decoder);

/// False if the packet lacks the byte that the rule would change or cut.
[[nodiscard]] bool can_damage(const FaultRule& rule, Extent extent);
/// Whether can_damage() says the same of both, for any packet. Such rules share one count.
[[nodiscard]] bool can_damage_alike(const FaultRule& a, const FaultRule& b);

/// Where a rule draws the bytes and bits that it changes.
[[nodiscard]] inline RandomStream damage_stream(std::uint64_t seed, std::size_t rule) {
  return {seed, "fault damage", rule};
}

struct ByteChange {
  std::size_t at = 0;  ///< among the bytes on the wire
  std::uint8_t bits = 0;
};

/// One packet, under the rules that fired on it.
class Damage {
 public:
  Damage(Packet& packet, Extent extent, const Framing& framing)
      : packet_(packet), extent_(extent), framing_(framing) {}

  /// What leaves the link CRC right. Every rule's part comes first, or it would repair the rest.
  /// A change that the NIC should miss calls fill_checks() and marks the packet `tampered`, or an
  /// HFI would deliver what a usNIC rejects for its checksum.
  void before_crc(const FaultRule& rule, RandomStream& random);
  /// What makes the link CRC wrong. Like any change that the NIC should notice, it marks the
  /// packet `damaged`.
  void after_crc(const FaultRule& rule, RandomStream& random);
  /// The byte that has been changed since the last call, if any.
  [[nodiscard]] std::optional<ByteChange> take_change() { return std::exchange(change_, {}); }

 private:
  void change_byte(std::size_t at, const FaultRule& rule, RandomStream& random);
  void change_one_of(std::size_t from, std::size_t to, const FaultRule& rule, RandomStream& random);
  void corrupt(const FaultRule& rule, RandomStream& random);
  void cause_length_errors(const FaultRule& rule);
  void cause_link_errors(const FaultRule& rule, RandomStream& random);

  Packet& packet_;
  Extent extent_;
  const Framing& framing_;
  std::optional<ByteChange> change_;
};

/// The packet whose last four bytes are its link CRC.
[[nodiscard]] PacketPtr raw_packet(ConstBytes bytes, PacketPool& pool);

}  // namespace hfisim
