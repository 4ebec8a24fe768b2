// The send descriptor of one granted window, with its tidflow (docs/spec/psm-protocol.md 4.2).
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/host/psm/cutting.h"
#include "hfisim/host/psm/send_request.h"

namespace hfisim::psm {

class SendWindow;

class WindowListener {
 public:
  /// The window has ended and no block uses it. It is not touched again.
  virtual void on_window_closed(SendWindow& window) = 0;

 protected:
  ~WindowListener() = default;
};

class SendWindow final : public Pooled, public BlockUser, public BlockOwner {
 public:
  /// `cts` carried the grant, and `data` is the whole window, head and tail included.
  SendWindow(SendPath& path, WindowListener& listener, SendRequest& request, const Header& cts,
             const Grant& grant, TidList tidinfo, ConstBytes data);

  void start();
  /// Lets go of the blocks, sent or not.
  void end();

  /// Null before start() and after end().
  [[nodiscard]] SendFlow* flow() { return flow_ && !ended_ ? &*flow_ : nullptr; }
  [[nodiscard]] bool started() const { return flow_.has_value(); }
  /// Every packet has left at least once.
  [[nodiscard]] bool all_sent() const { return flow_ && cursor_.at_end() && flow_->all_sent(); }
  [[nodiscard]] SendRequest& request() const { return request_; }
  [[nodiscard]] std::uint32_t tidflow() const { return rd_.index; }

  /// Its place among the windows that wait to start.
  Link<SendWindow> link{this};

 private:
  bool queue_blocks() override;
  void on_block_released() override;
  void queue_block();
  [[nodiscard]] std::uint32_t header_interval() const;

  SendPath& path_;
  WindowListener& listener_;
  SendRequest& request_;
  const Route& route_;
  /// The flow that brought the grant, and will bring the completion.
  const ReceiveFlow& message_flow_;
  const Handle rd_;
  const TidflowPsn first_;
  const TidList tidinfo_;
  TidCursor cursor_;
  Header header_;
  std::optional<SendFlow> flow_;
  std::uint32_t packets_ = 0;
  /// Its blocks, and one more until it has ended.
  std::uint32_t holds_ = 1;
  bool ended_ = false;
};

}  // namespace hfisim::psm
