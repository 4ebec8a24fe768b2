// The virtual connection with one peer (CH3-1): what depends on it, how far its stream has been
// read, and its orderly close. The object outlives the connection, and serves the next one too.
#pragma once

#include <optional>
#include <string>

#include "hfisim/host/ch3/context.h"
#include "hfisim/host/ch3/flaw.h"
#include "hfisim/host/common/linked_list.h"

namespace hfisim::ch3 {

struct Message;
struct ReceiveRequest;
struct SendRequest;

/// The packet that is arriving.
struct Inflow {
  HeaderBytes header{};
  std::size_t header_bytes = 0;  ///< gathered so far
  std::uint64_t left_bytes = 0;  ///< of the payload
  bool is_split = false;
  // Where the payload goes. With neither, it is discarded.
  ReceiveRequest* receive = nullptr;
  Message* message = nullptr;
};

class Connection {
 public:
  /// Tracks the CLOSE that is this end's last packet. A send's token is its request id.
  static constexpr WriteToken kLastWrite = kUntracked - 1;

  Connection(Context& context, PeerId peer) : context_(context), peer_(peer) {}

  [[nodiscard]] PeerId peer() const { return peer_; }
  [[nodiscard]] bool is_self() const { return peer_ == context_.self; }
  [[nodiscard]] bool is_open() const { return life_.is_open; }
  [[nodiscard]] bool takes_sends() const {
    return is_open() && !life_.disconnect && !life_.was_asked;
  }
  [[nodiscard]] bool takes_messages() const { return !life_.was_asked && !life_.peer_agreed; }
  /// Whether the peer's death would end anything.
  [[nodiscard]] bool awaits_peer() const;
  /// Why this end broke the connection off. Empty if it did not.
  [[nodiscard]] const std::string& failure() const { return life_.failure; }

  void open() { life_ = {.is_open = true}; }
  /// Does nothing once this end has agreed to close, or the connection has ended.
  void write(const Header& header, std::span<const ConstBytes> payload = {},
             WriteToken token = kUntracked);
  /// Something may have begun to wait for the peer.
  void watch();

  void on_send_posted() { ++unfinished_sends_; }
  void on_send_completed();

  void disconnect(OperationId id);
  Flaw on_close(const Header& close);
  void on_last_write_taken() { life_.agreement_taken = life_.agreed; }
  [[nodiscard]] bool is_closing() const { return is_open() && !takes_sends(); }
  /// Each CLOSE that asked has had its answer.
  [[nodiscard]] bool has_closed() const;
  /// Closes the stream and completes the disconnect. What depends on it is the caller's to end.
  void end(std::string failure);

  LinkedList<SendRequest> sends;
  /// Those that name the peer, or have matched one of its messages.
  LinkedList<ReceiveRequest> receives;
  /// Unexpected, claimed or still arriving.
  LinkedList<Message> messages;
  Inflow inflow;

 private:
  /// What starts afresh with each connection.
  struct Life {
    bool is_open = false;
    std::optional<OperationId> disconnect;
    bool asked = false;   ///< has written CLOSE with `ack` 0
    bool agreed = false;  ///< has written CLOSE with `ack` 1
    bool agreement_taken = false;
    bool was_asked = false;
    bool peer_agreed = false;
    std::string failure;
  };

  void write_due_close();
  void complete_disconnect(OperationId id);

  Context& context_;
  const PeerId peer_;
  Life life_;
  std::size_t unfinished_sends_ = 0;
};

}  // namespace hfisim::ch3
