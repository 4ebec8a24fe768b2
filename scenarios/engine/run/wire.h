// All that happens to a run's packets between their sender and the fabric: the capture, the wire
// checker and the faults. It needs no host stack, so it also serves programs that bring their own.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "hfisim/scenarios/engine/faults/fault_injector.h"
#include "hfisim/scenarios/engine/run/digest.h"
#include "hfisim/scenarios/engine/run/order_check.h"
#include "hfisim/scenarios/engine/run/result.h"
#include "hfisim/scenarios/engine/run/story.h"
#include "hfisim/scenarios/engine/trace/packet_capture.h"

namespace hfisim {

namespace wire_check {
class WireChecker;
}

struct WireOptions {
  /// An existing folder, or empty for no tracing.
  std::string trace_folder;
  /// The wire checker needs both sides of every exchange.
  bool sees_all_nodes = true;
  /// The hosts are not ours, so [host] says nothing of them.
  bool has_foreign_hosts = false;
  Script* script = nullptr;
  Coverage* coverage = nullptr;
};

class Wire final : private FaultObserver {
 public:
  Wire(const Scenario& scenario, FaultSite& site, Story& story, Digest& digest,
       const WireOptions& options);
  ~Wire() override;

  [[nodiscard]] PacketPool& packets() { return packets_; }
  [[nodiscard]] FaultInjector& faults() { return faults_; }
  [[nodiscard]] const FaultInjector& faults() const { return faults_; }

  /// As WireTap::on_wire(). Throws CheckFailure.
  [[nodiscard]] PacketPtr carry(PacketPtr packet, Instant now);
  /// Something other than a packet has changed the node's context, so its packets may break the
  /// rules.
  void excuse(NodeId node);
  /// Completes the capture, and fills in the result's packets, faults, recoveries and disorder. A
  /// packet that is still held fails it.
  void finish(Result& result);

 private:
  void tell_fault(std::size_t rule, std::string deed) override;
  void tell_release(std::size_t rule, std::string deed) override;
  void on_hit(std::size_t rule) override;
  void on_passed(const Packet& packet) override;

  const Scenario& scenario_;
  FaultSite& site_;
  Story& story_;
  Digest& digest_;
  std::unique_ptr<Framing> framing_;
  std::optional<PacketCapture> capture_;
  std::unique_ptr<wire_check::WireChecker> checker_;
  PacketPool packets_;
  FaultInjector faults_;
  OrderCheck order_;
  std::uint64_t packets_sent_ = 0;
};

}  // namespace hfisim
