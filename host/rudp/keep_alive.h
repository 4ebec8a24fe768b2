// Finds out whether a silent peer is alive, while something waits for it and no send would tell.
// A keep-alive is an empty FIRST with an old sequence number, which any receiver takes for a
// duplicate and acknowledges (RUDP-15).
#pragma once

#include <functional>

#include "hfisim/host/rudp/send_flow.h"

namespace hfisim::rudp {

class KeepAlive final : private PacketSource {
 public:
  /// `on_give_up` is called at the retry limit.
  KeepAlive(Context& context, Transmitter& transmitter, const Route& route, const SendFlow& sending,
            std::function<bool()> is_needed, std::function<void()> on_give_up);

  /// It stops by itself once it is no longer needed.
  void start();
  void stop();
  void on_heard() { heard_ = true; }

 private:
  [[nodiscard]] bool has_packet() const override { return due_; }
  [[nodiscard]] bool send_packet() override;
  void look();
  void look_again_after(std::uint32_t timeouts);

  Context& context_;
  Transmitter& transmitter_;
  const Route& route_;
  const SendFlow& sending_;
  std::function<bool()> is_needed_;
  std::function<void()> on_give_up_;

  Timer timer_;
  std::uint32_t unanswered_ = 0;
  std::uint32_t rest_timeouts_ = 1;  ///< how long a peer is left alone once it has been heard
  bool heard_ = false;               ///< since the last look
  bool due_ = false;
};

}  // namespace hfisim::rudp
