// Judges PSM by its packets alone, and shares no logic with any stack. It objects by throwing
// CheckFailure("wire"), naming the rule of docs/spec/psm-protocol.md that was broken.
//
// It stands where the faults do: it sees each packet as its sender made it, and then each that goes
// on towards a receiver. Those arrive some time later, and the fabric or the NIC may yet drop them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "hfisim/base/bytes.h"
#include "hfisim/base/time.h"

namespace hfisim::wire_check {

/// Header and payload, without the ICRC.
struct WirePacket {
  std::uint64_t id = 0;  ///< counts sent packets from 1; a copy has its original's, a forgery 0
  std::uint32_t src = 0;
  std::uint32_t dst = 0;
  ConstBytes bytes;
};

enum class Condition {
  kIntact,    ///< as it was sent, but for FECN
  kDamaged,   ///< its receiver will see an error
  kTampered,  ///< changed or made by hand, in a way that its receiver may not notice
};

struct Options {
  bool extended_psn = true;
  /// By node: the packets that a flow may have unacknowledged (GBN-4). Unknown if absent or 0,
  /// which is right for libpsm2, whose credits drift after a NAK (WK-15).
  std::vector<std::uint32_t> flow_credits;
  /// By node: the first PSN of its go-back-N flows. If absent, the first packet tells.
  std::vector<std::uint32_t> initial_psn;
};

/// What became of the packets that one fault rule hit. Times are the longest, from the hit.
struct Recovery {
  std::uint64_t detected = 0;   ///< hits that drew a NAK or a probe
  std::uint64_t recovered = 0;  ///< hits that needed repair and got it
  std::optional<Duration> time_to_detect;
  std::optional<Duration> time_to_recover;
};

/// Sent packets. The excused ones belong to something that was tampered with, to a window or
/// connection that is over, or to nodes that never connected.
struct Tally {
  std::uint64_t sent = 0;
  std::uint64_t excused = 0;
};

class WireChecker {
 public:
  virtual ~WireChecker() = default;

  virtual void on_sent(const WirePacket& packet, Instant now) = 0;
  /// A fault rule has fired on the packet that on_sent() was last given.
  virtual void on_fault(std::size_t rule, Instant now) = 0;
  /// Never for a dropped packet, later for a delayed one, and twice for a duplicated one.
  virtual void on_passed(const WirePacket& packet, Condition condition, Instant now) = 0;
  /// Something other than a packet has changed this node: a write to its registers, or a reset that
  /// loses packets before they leave. Its present connections are judged no further.
  virtual void excuse(std::uint32_t node) = 0;

  [[nodiscard]] virtual Recovery recovery(std::size_t rule) const = 0;
  [[nodiscard]] virtual Tally tally() const = 0;
};

[[nodiscard]] std::unique_ptr<WireChecker> make_psm_checker(Options options);

}  // namespace hfisim::wire_check
