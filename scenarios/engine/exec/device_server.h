// The far end of the preload library: it accepts the user's own processes, and answers their system
// calls. A client that breaks the protocol loses its connection, and harms no other.
#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <vector>

#include <poll.h>

#include "hfisim/base/time.h"
#include "hfisim/scenarios/engine/exec/context_file.h"

namespace hfisim::exec {

/// Where clients get their NICs.
class NicSource {
 public:
  /// The NIC of a new node. Numbers are never used again, so the second of two pairs of programs is
  /// nodes 2 and 3. Throws CheckFailure if there can be no more.
  [[nodiscard]] virtual ForeignNic& add_node() = 0;
  virtual void on_node_left(const HfiContextInfo& info) = 0;

 protected:
  ~NicSource() = default;
};

class DeviceServer {
 public:
  /// `listener` is a SOCK_SEQPACKET socket that does not block. `stop` becomes readable when the
  /// server's work is over. Both stay the caller's.
  DeviceServer(int listener, int stop, NicSource& nics);
  ~DeviceServer();

  /// Waits for a call, for no longer than `patience`, and then answers each client once and passes
  /// on its PIO. Returns whether any had something to do.
  bool take_turn(std::optional<Duration> patience);
  /// Call it after each run of the cluster.
  void publish();
  void close_all();

  [[nodiscard]] bool is_stopped() const { return is_stopped_; }
  /// While one is open, its PIO windows have to be looked at now and then.
  [[nodiscard]] bool has_open_context() const;

 private:
  class Client;

  void accept_client();

  int listener_;
  int stop_;
  NicSource& nics_;
  std::list<Client> clients_;
  std::vector<pollfd> polled_;
  bool is_stopped_ = false;
};

}  // namespace hfisim::exec
