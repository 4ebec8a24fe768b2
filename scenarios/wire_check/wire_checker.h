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
  /// By node: the packets that a flow may have unacknowledged (GBN-4). Unknown if absent.
  std::vector<std::uint32_t> flow_credits;
  /// By node: the first PSN of its go-back-N flows. 0 if absent.
  std::vector<std::uint32_t> initial_psn;
};

/// What became of the packets that one fault rule hit. Times are the longest, from the hit.
struct Recovery {
  std::uint64_t detected = 0;   ///< hits that drew a NAK or a probe
  std::uint64_t recovered = 0;  ///< hits that needed repair and got it
  std::optional<Duration> time_to_detect;
  std::optional<Duration> time_to_recover;
};

class WireChecker {
 public:
  virtual ~WireChecker() = default;

  virtual void on_sent(const WirePacket& packet, Instant now) = 0;
  /// A fault rule has fired on the packet that on_sent() was last given.
  virtual void on_fault(std::size_t rule, Instant now) = 0;
  /// Never for a dropped packet, later for a delayed one, and twice for a duplicated one.
  virtual void on_passed(const WirePacket& packet, Condition condition, Instant now) = 0;

  [[nodiscard]] virtual Recovery recovery(std::size_t rule) const = 0;
};

[[nodiscard]] std::unique_ptr<WireChecker> make_psm_checker(Options options);

}  // namespace hfisim::wire_check
