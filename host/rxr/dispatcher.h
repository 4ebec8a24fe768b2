// Stands between the reliable layer and RxR's parts. It checks each packet in the order of RXR-9
// to RXR-16, and answers a peer's first with a HANDSHAKE.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "hfisim/host/rxr/receiver.h"

namespace hfisim::rxr {

/// By PeerId. Null for one that was never connected.
using Peers = std::vector<std::unique_ptr<Peer>>;

class Dispatcher final : public srd::Client {
 public:
  Dispatcher(Context& context, const Peers& peers) : context_(context), peers_(peers) {}

  [[nodiscard]] Sender& sender() { return sender_; }
  [[nodiscard]] Transfers& transfers() { return transfers_; }
  [[nodiscard]] Receiver& receiver() { return receiver_; }
  /// As Inspection::held().
  [[nodiscard]] std::vector<std::string> held() const;

  /// The progress loop's part of RXR-14.
  void post_buffers() { device_buffers_ = memory_buffers_ = context_.config.receive_buffers; }

 private:
  [[nodiscard]] srd::Packet* next_packet(PeerId peer) override;
  void on_delivered(PeerId peer, const srd::Packet& packet) override;
  void on_refused(PeerId peer, srd::Packet& packet) override;
  [[nodiscard]] bool on_packet(PeerId peer, ConstBytes packet, std::uint32_t cookie) override;
  void on_read_data(PeerId peer, std::uint32_t cookie, std::uint64_t offset,
                    ConstBytes data) override;
  void on_receipt(PeerId peer, std::uint32_t cookie, srd::Outcome outcome) override;
  void on_restart(PeerId peer) override;
  void on_unreachable(PeerId peer) override;

  [[nodiscard]] bool dispatch(Peer& source, ConstBytes packet, std::uint32_t cookie);
  [[nodiscard]] std::optional<Parsed> check(Peer& peer, ConstBytes packet);
  void greet(Peer& peer);
  [[nodiscard]] bool on_request(Peer& peer, const Parsed& request, ConstBytes packet);
  [[nodiscard]] bool on_answer(Peer& peer, const Parsed& answer);
  void abandon(Peer& peer, bool has_successor);

  Context& context_;
  const Peers& peers_;
  Sender sender_{context_};
  Transfers transfers_{context_};
  Target target_{context_, sender_, transfers_};
  Receiver receiver_{context_, transfers_, target_};
  std::uint32_t device_buffers_ = 0;
  std::uint32_t memory_buffers_ = 0;
};

}  // namespace hfisim::rxr
