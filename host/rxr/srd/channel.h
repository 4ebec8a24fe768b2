// The reliable layer between this endpoint and one peer: both directions, which endpoint is at the
// other end, and whether it is alive.
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/host/rxr/srd/read_server.h"
#include "hfisim/host/rxr/srd/send_flow.h"
#include "hfisim/host/rxr/srd/verdicts.h"

namespace hfisim::rxr::srd {

class Port;

struct Connids {
  std::uint32_t own = 0;
  std::uint32_t peer = 0;
};

class Channel {
 public:
  Channel(Shared& shared, Client& client, Port& port, PeerId peer, Connids connids);

  /// The longest packet that the client may make.
  [[nodiscard]] std::size_t mtu_bytes() const { return mtu_bytes_; }
  [[nodiscard]] Connids connids() const { return connids_; }

  /// The client has a packet for the peer.
  void wake();
  /// Ends the channel for good. It falls silent, so the peer gives up in its turn.
  void give_up();
  /// While it is closing, it waits less long for a silent peer before it counts as drained.
  void set_closing(bool is_closing) { is_closing_ = is_closing; }
  [[nodiscard]] bool is_dead() const { return dead_; }

  /// Every packet has its verdict, and the peer knows ours.
  [[nodiscard]] bool drained() const;
  /// With kRetryForEver: the peer keeps refusing some packet.
  [[nodiscard]] bool is_refused() const { return sending_.is_refused(); }
  [[nodiscard]] const Packet* oldest_unresolved() const { return sending_.oldest(); }

 private:
  friend Port;
  friend class Watch;

  enum class Turn { kSent, kIdle, kBusy };

  struct Question {
    std::uint32_t connid = 0;
    std::uint32_t token = 0;
  };

  void on_datagram(const Header& header, ConstBytes body);
  void on_other_connids(const Header& header);
  void on_report(const Header& header, const Report& report);
  void on_sequenced(const Header& header, ConstBytes body);
  [[nodiscard]] bool deliver(const Header& header, ConstBytes body);

  [[nodiscard]] Turn send_packet();
  [[nodiscard]] Packet* fresh_packet();
  /// False if the driver is busy.
  [[nodiscard]] bool send_reports();
  [[nodiscard]] bool send_report(Kind kind, Question to);

  void probe();
  void on_send_timeout(std::uint32_t in_a_row);
  void on_watch_timeout();
  void linger();
  void on_linger_timeout();
  void reset();

  /// Whether `token` is that of a probe sent after the one with `earlier`.
  [[nodiscard]] bool asked_since(std::uint32_t earlier, std::uint32_t token) const {
    return last_token_ - token < last_token_ - earlier;
  }

  Shared& shared_;
  Client& client_;
  Port& port_;
  const PeerId peer_;
  const std::size_t mtu_bytes_;
  Connids connids_;
  bool dead_ = false;
  bool is_closing_ = false;

  SendFlow sending_;
  ReadServer reads_;
  bool reads_go_first_ = false;
  Link<Channel> packet_turn_{this};

  Verdicts verdicts_;
  std::uint16_t last_stamp_ = 0;
  std::uint64_t last_epoch_ = 0;
  std::optional<Kind> owed_ack_;
  std::optional<Question> owed_answer_;
  bool owes_probe_ = false;
  std::uint32_t last_token_ = 0;
  Link<Channel> report_turn_{this};

  /// Another connid has shown up, with the last token at the time.
  std::optional<Question> newcomer_;

  std::size_t watchers_ = 0;
  bool heard_ = false;
  std::uint32_t silent_periods_ = 0;
  Timer watch_timer_;

  /// Runs from a delivery until the peer is known to have the verdict.
  Timer linger_timer_;
  std::uint32_t linger_tries_ = 0;
  std::uint32_t token_at_delivery_ = 0;
};

/// While one of these is on a channel, a silent peer is probed, and in the end given up.
class Watch {
 public:
  Watch() = default;
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { stop(); }

  void start(Channel& channel);
  void stop();

 private:
  Channel* channel_ = nullptr;
};

}  // namespace hfisim::rxr::srd
