// The endpoint's outgoing messages, and the packets by which receivers steer them: CTS, tidflow
// ACK and NAK, and EXPTID_COMPLETION. Whatever such a packet names is checked first (WK-5).
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hfisim/host/psm/send_window.h"

namespace hfisim::psm {

class Sender final : private WindowListener {
 public:
  explicit Sender(SendPath& path) : path_(path), context_(path.context) {}

  void post(Peer& peer, const Send& send, std::uint64_t tag, SendMode mode);
  [[nodiscard]] Verdict on_cts(Peer& peer, const ReceivedPacket& packet);
  void on_completion(const Peer& peer, const Header& header);
  void on_tidflow_answer(const Peer& peer, const Header& header, bool becn);
  /// Fails every send to the peer.
  void fail(const Peer& peer);

  [[nodiscard]] std::size_t requests() const { return requests_.in_use(); }
  [[nodiscard]] std::size_t windows() const { return windows_.in_use(); }
  void for_each_awaited_peer(const auto& visit) const {
    requests_.for_each([&](const SendRequest& request) { visit(request.peer()); });
  }
  void list_awaited(std::vector<std::string>& lines) const;

 private:
  void on_window_closed(SendWindow& window) override;
  [[nodiscard]] bool accept_grant(SendRequest& request, const ReceivedPacket& packet);
  void start_windows();
  [[nodiscard]] SendWindow* window_named(const Peer& peer, const Header& header) const;

  SendPath& path_;
  Context& context_;
  Pool<SendRequest> requests_{context_.config.initial_reuse_count};
  Pool<SendWindow> windows_{context_.config.initial_reuse_count};
  /// Grants that found every send descriptor in use. Refusing one could deadlock (WK-20).
  LinkedList<SendWindow> unstarted_;
  std::uint32_t started_ = 0;
};

}  // namespace hfisim::psm
