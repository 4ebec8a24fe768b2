// Grants windows to matched rendezvous, oldest first, and finds the window of each expected packet
// (docs/spec/psm-protocol.md 4.1 and 4.6). A shortage of flows, TIDs or blocks only delays.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "hfisim/host/psm/receive_window.h"

namespace hfisim::psm {

class ExpectedReceiver final : public BlockUser {
 public:
  explicit ExpectedReceiver(SendPath& path);

  /// Whether a rendezvous of this accepted length uses TIDs (MQ-15, WK-31).
  [[nodiscard]] bool takes(std::size_t accepted_bytes) const;
  void start(ReceiveRequest& request, std::uint32_t send_token);
  /// Closes the peer's windows, and forgets its requests without completing them.
  void abandon(const Peer& peer);

  void on_packet(const Peer& peer, const ReceivedPacket& packet, Placement placement);
  /// `peer` is null if the header is damaged, so that its connidx says nothing.
  void on_payload_lost(const Peer* peer, const Header& header);
  void on_generation_error(const Header& header);
  void on_probe(const Peer& peer, const Header& header);

  [[nodiscard]] std::size_t open_windows() const { return open_windows_; }
  /// Those that have a window open.
  void for_each_sender(const auto& visit) const {
    for (const std::unique_ptr<ReceiveWindow>& window : windows_) {
      if (window->request() != nullptr) visit(*window->request()->peer());
    }
  }
  [[nodiscard]] std::size_t entries() const;
  void list_awaited(std::vector<std::string>& lines) const;

 private:
  bool queue_blocks() override;
  void grant_more();
  /// Null if no waiting request may have a window now (TID-36).
  [[nodiscard]] ReceiveRequest* next_in_line() const;
  /// False if there is no flow or no TID entry.
  bool grant_window(ReceiveRequest& request);
  void close(ReceiveWindow& window);
  /// Null unless that window is open, and the peer's if one is given (WK-21).
  [[nodiscard]] ReceiveWindow* find(Handle id, const Peer* peer) const;
  [[nodiscard]] ReceiveWindow* window_of(const Header& exptid, const Peer* peer) const;

  SendPath& path_;
  Context& context_;
  /// By flow, made when first needed.
  std::vector<std::unique_ptr<ReceiveWindow>> windows_;
  std::size_t open_windows_ = 0;
  LinkedList<ReceiveRequest> waiting_;
  std::vector<std::uint32_t> tidinfo_;
  /// For flows and entries that another process holds, whose release tells us nothing.
  Timer retry_timer_;
  Duration retry_after_;
};

}  // namespace hfisim::psm
