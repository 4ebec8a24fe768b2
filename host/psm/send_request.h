// One message on its way out: the choice of opcode and flow, and its blocks (MQ-7 to MQ-18).
// It completes, and destroys itself, once it has ended and no block or window uses its bytes.
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/host/psm/grant.h"
#include "hfisim/host/psm/peer.h"

namespace hfisim::psm {

class SendRequest final : public Pooled, public BlockUser, public BlockOwner {
 public:
  SendRequest(SendPath& path, Pool<SendRequest>& home, Peer& peer, const Send& send,
              std::uint64_t tag, SendMode mode);

  void start();
  /// A CTS without a payload. False if it makes no sense for this request.
  [[nodiscard]] bool on_plain_cts(std::uint32_t accepted_bytes, std::uint32_t receive_token);
  /// The bytes of a granted window, or nothing if the grant makes no sense for this request.
  [[nodiscard]] std::optional<ConstBytes> open_window(std::uint32_t accepted_bytes,
                                                      const Grant& grant);
  void on_window_closed();
  void fail();

  [[nodiscard]] Peer& peer() const { return peer_; }
  [[nodiscard]] bool awaits_cts() const {
    return stage_ == Stage::kAwaitingCts || stage_ == Stage::kAwaitingGrants;
  }

 private:
  enum class Stage {
    kMessage,  ///< the message, or its RTS, is still to be queued
    kAwaitingCts,
    kLongData,
    kAwaitingGrants,
    kEnded,
  };

  bool queue_blocks() override;
  void on_block_released() override;

  [[nodiscard]] Opcode choose_opcode(SendMode mode) const;
  void cover_start() const;
  [[nodiscard]] Header envelope() const;
  void queue_tiny();
  void queue_short();
  void queue_eager_fragment();
  void queue_rts();
  void queue_long_data();
  void queue_fragment(const Header& header, std::uint32_t end_bytes);
  void queue_whole(const Header& header, ConstBytes payload);
  void queue(Block& block);
  [[nodiscard]] bool rides_in_rts() const;
  void complete_if_done();

  [[nodiscard]] std::uint32_t length_bytes() const {
    return static_cast<std::uint32_t>(data_.size());
  }

  SendPath& path_;
  Pool<SendRequest>& home_;
  Peer& peer_;
  const OperationId id_;
  const std::uint64_t tag_;
  const bool blocking_;
  Buffer staging_;
  ConstBytes data_;
  FlowId flow_;
  Opcode opcode_;
  MessageSequence sequence_;

  Stage stage_ = Stage::kMessage;
  Status status_ = Status::kOk;
  /// How much has been queued, or granted.
  std::uint32_t offset_bytes_ = 0;
  std::uint32_t accepted_bytes_ = 0;
  std::uint32_t receive_token_ = 0;
  /// Blocks and windows.
  std::uint32_t users_ = 0;
};

}  // namespace hfisim::psm
