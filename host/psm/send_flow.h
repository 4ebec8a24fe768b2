// The sending half of a reliable stream: a go-back-N flow, or the tidflow of one window
// (docs/spec/psm-protocol.md 3.1, 3.3, 3.4 and 4.5). Only a NAK makes it resend; a timeout probes.
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/host/psm/receive_flow.h"
#include "hfisim/host/psm/route.h"
#include "hfisim/host/psm/send_path.h"

namespace hfisim::psm {

class SendFlow final : public PacketSource {
 public:
  /// What sets a tidflow apart.
  struct Window {
    Handle rd;
    Handle sd;
    std::uint32_t generation = 0;
    /// Where its completion will come.
    const ReceiveFlow& message_flow;
    std::uint64_t heard_before = 0;
  };

  SendFlow(SendPath& path, const Route& route, FlowId flow);
  SendFlow(SendPath& path, const Route& route, const Window& window, Sequence first);

  /// Numbers the block's packets, and sends it when credits and the engine allow.
  void queue(Block& block);

  /// On a tidflow, `value` holds a generation and a sequence. `becn` is never set with CCA off.
  void on_ack(std::uint32_t value, bool becn = false);
  void on_piggybacked_ack(std::uint32_t value) { acknowledge(value, false); }
  /// `restart` gives a tidflow its new generation.
  void on_nak(std::uint32_t value, std::uint32_t restart = 0, bool becn = false);

  /// Probes an idle flow until the peer answers or is given up. False if the flow is not idle or
  /// probes already, either of which tells just as much.
  bool check_peer();
  /// Lets go of every block, and returns to the first PSN.
  void reset();

  [[nodiscard]] bool idle() const { return sent_.empty() && pending_.empty(); }
  /// Every packet queued has left at least once.
  [[nodiscard]] bool all_sent() const { return highest_sent_ == queued_; }
  /// The oldest PSN or sequence that is not acknowledged.
  [[nodiscard]] std::uint32_t oldest_unacknowledged() const { return psn_at(acknowledged_); }

 private:
  SendFlow(SendPath& path, const Route& route, FlowId engine, Psn first,
           std::optional<Window> window);

  Wait transmit() override;
  Wait send_block(Block& block);
  bool send_probe();
  void on_timeout();
  void watch_head();
  [[nodiscard]] bool waits_for_dma();

  [[nodiscard]] std::optional<std::uint64_t> position_of(std::uint32_t value) const;
  void acknowledge(std::uint32_t value, bool becn);
  void pause(bool becn);
  void resume();
  void open_fully();
  void release_before(std::uint64_t position);
  void trim_head();
  /// The flow's place on a coverage axis: PIO, DMA or tidflow.
  [[nodiscard]] FlowId kind() const { return window_ ? kTidflowControl : engine_; }

  [[nodiscard]] std::uint32_t psn_at(std::uint64_t position) const {
    return (first_ + position).value();
  }
  [[nodiscard]] std::uint64_t wire_psn_at(std::uint64_t position) const;
  [[nodiscard]] Wait engine() const { return engine_ == kDmaFlow ? Wait::kDma : Wait::kPio; }

  SendPath& path_;
  Context& context_;
  const Route& route_;
  PathRate& rate_;
  const FlowId engine_;
  const Psn first_;
  std::optional<Window> window_;

  LinkedList<Block> sent_;
  LinkedList<Block> pending_;
  // Positions, as in Block: acknowledged_ <= highest_sent_ <= queued_.
  std::uint64_t acknowledged_ = 0;
  std::uint64_t highest_sent_ = 0;
  std::uint64_t queued_ = 0;
  std::uint32_t since_ack_request_ = 0;

  const std::uint32_t most_credits_;
  /// cwin: the packets that may be in flight.
  std::uint32_t credits_;
  /// Runs while the flow is congested, and sends nothing (GBN-20).
  Timer pause_timer_;

  Timer ack_timer_;
  bool owes_probe_ = false;
  std::optional<SdmaTicket> probe_dma_;
  std::uint32_t unanswered_probes_ = 0;
  std::uint32_t naks_since_advance_ = 0;
  bool paused_by_becn_ = false;
};

}  // namespace hfisim::psm
