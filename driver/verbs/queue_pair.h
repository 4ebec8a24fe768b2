// One UD queue pair with its registered buffers and its completion queue. It copies what it sends,
// keeps receives posted, and puts itself back in service after an error.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "hfisim/driver/verbs/local_port.h"

namespace hfisim::verbs {

struct Destination {
  UdAddress address;
  /// Shared with the sends that use it, which it must outlive.
  std::shared_ptr<ibv_ah> route;
};

struct Arrival {
  Source source;
  ConstBytes bytes;
  std::uint32_t buffer = 0;
};

class QueuePair {
 public:
  static constexpr std::uint32_t kReceiveCapacity = 128;

  struct Failures {
    std::uint64_t sends = 0;
    std::uint64_t receives = 0;
    std::uint64_t restarts = 0;
  };

  explicit QueuePair(const LocalPort& port);

  [[nodiscard]] const UdAddress& address() const { return address_; }
  [[nodiscard]] const Failures& failures() const { return failures_; }

  [[nodiscard]] bool is_full() const { return queued_ - completed_ == kSendBuffers; }
  /// Needs room. Returns the datagram's length.
  std::size_t queue_send(const Destination& destination, ConstBytes head,
                         std::span<const ConstBytes> rest);
  void post_sends();

  /// Takes what the completion queue holds.
  void reap();
  [[nodiscard]] bool has_arrival() const { return !arrivals_.empty(); }
  /// Valid until the next call.
  [[nodiscard]] std::optional<Arrival> next_arrival();

  /// Restarts the queue pair if it has left service, and says whether it had. What was in flight
  /// is lost. Throws DriverError if that fails.
  bool recover();

  /// Readable once there is a completion that is newer than arm().
  [[nodiscard]] int event_descriptor() const { return channel_->fd; }
  void arm();
  /// Whether the event that arm() asked for has come. The descriptor must not block.
  bool take_event();

 private:
  static constexpr std::uint32_t kSendBuffers = 64;
  static constexpr std::uint32_t kSignalEvery = 16;
  /// Buffers are posted again this many at a time, so that many more than the capacity exist.
  static constexpr std::uint32_t kRepostBatch = 16;
  static constexpr std::uint32_t kReceiveBuffers = kReceiveCapacity + kRepostBatch;

  struct SendSlot {
    ibv_send_wr request{};
    ibv_sge piece{};
    std::shared_ptr<ibv_ah> route;
  };

  template <typename T>
  Handle<T> own_locked(T* object, std::string_view call) const;
  [[nodiscard]] std::uint8_t* send_buffer(std::uint64_t send);
  [[nodiscard]] std::uint8_t* receive_buffer(std::uint32_t buffer);
  void move_to(ibv_qp_state state, int more_attributes);
  void start();
  void post_receives();
  /// False if any completion had failed.
  bool drain_completions();
  void on_send_completion(const ibv_wc& completion);
  void on_receive_completion(const ibv_wc& completion);

  UdAddress address_;
  std::uint8_t port_number_;
  std::uint32_t buffer_bytes_;
  std::vector<std::uint8_t> memory_;
  // Members are destroyed last to first, so each of these outlives those that refer to it.
  std::array<SendSlot, kSendBuffers> sends_;
  Handle<ibv_mr> region_;
  Handle<ibv_comp_channel> channel_;
  Handle<ibv_cq> completions_;
  Handle<ibv_qp> pair_;
  std::uint32_t max_inline_bytes_ = 0;
  bool armed_ = false;

  std::uint64_t queued_ = 0;
  std::uint64_t posted_ = 0;
  std::uint64_t completed_ = 0;

  std::bitset<kReceiveBuffers> is_posted_;
  std::deque<Arrival> arrivals_;
  std::optional<std::uint32_t> lent_;
  std::vector<std::uint32_t> spare_;

  Failures failures_;
};

}  // namespace hfisim::verbs
