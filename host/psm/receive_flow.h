// The receiving half of a go-back-N flow: which packets count, and the ACK or NAK that is owed
// (docs/spec/psm-protocol.md 3.2, ERR-6, RHF-3, CCA-3 and CCA-4). Early packets are never buffered.
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/host/psm/route.h"
#include "hfisim/host/psm/send_path.h"

namespace hfisim::psm {

class ReceiveFlow final : public PacketSource {
 public:
  ReceiveFlow(SendPath& path, const Route& route, FlowId flow);

  /// GBN-10. `take` handles the contents of the expected packet. If it returns false, the packet
  /// counts as lost, and the sender will offer it again.
  template <class Take>
  void on_packet(const Header& header, Take take) {
    ++heard_;
    if (!is_expected(header)) return;
    // First, so that whatever `take` sends acknowledges this packet.
    expected_ = expected_ + 1;
    if (take()) {
      on_accepted(header);
    } else {
      expected_ = expected_ - 1;
    }
  }
  void on_probe(const Header& header);
  /// The packet's payload found no eager buffer.
  void on_eager_overflow(const Header& header);
  /// A BECN packet, now.
  void send_becn();
  void reset();

  [[nodiscard]] std::uint32_t expected() const { return expected_.value(); }
  /// Signs that the peer has packets to deliver: each one, accepted or not, and each probe that
  /// finds one missing.
  [[nodiscard]] std::uint64_t heard() const { return heard_; }

 private:
  /// A BECN packet, which goes at once although the flow's ACK or NAK waits for the end of the
  /// poll.
  struct BecnNotice final : PacketSource {
    explicit BecnNotice(ReceiveFlow& owner) : flow(owner) {}
    Wait transmit() override;
    using PacketSource::stop_waiting_to_transmit;
    ReceiveFlow& flow;
  };

  Wait transmit() override;
  bool is_expected(const Header& header);
  void on_accepted(const Header& header);
  void owe_becn();
  void owe(Opcode answer);
  void owe_nak(const EventKind& reason, std::uint32_t seen_psn);

  Context& context_;
  Transmitter& transmitter_;
  const Route& route_;
  const FlowId flow_;
  Psn expected_;
  std::uint64_t heard_ = 0;
  bool nak_sent_ = false;
  bool owes_becn_ = false;
  std::uint32_t gap_count_ = 0;
  std::optional<Opcode> owed_;
  BecnNotice becn_notice_{*this};
};

}  // namespace hfisim::psm
