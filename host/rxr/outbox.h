// The finished packets that wait for one peer, and its back-off after RNR (RXR-4, RXR-W12).
#pragma once

#include <cstdint>

#include "hfisim/host/rxr/context.h"
#include "hfisim/host/rxr/srd/channel.h"

namespace hfisim::rxr {

class Outbox {
 public:
  Outbox(Context& context, PeerId peer, srd::Channel* const& channel);

  /// For a packet that goes ahead of requests and data.
  void post(srd::Packet& packet);
  void post(Header header) { post(context_.make_packet(header)); }
  void post_receipt(std::uint64_t id, srd::Outcome outcome);

  /// Each is null if there is none.
  [[nodiscard]] srd::Packet* take_posted();
  [[nodiscard]] srd::Packet* take_refused();

  void on_refused(srd::Packet& packet);
  void on_delivered(const srd::Packet& packet);

  [[nodiscard]] bool backs_off() const { return timer_.armed(); }
  /// Some packet has been refused, and not delivered since.
  [[nodiscard]] bool has_refusals() const { return refusals_ > 0; }
  [[nodiscard]] bool empty() const { return posted_.empty() && refused_.empty() && !backs_off(); }
  void clear();

 private:
  void on_back_off_end();

  Context& context_;
  const PeerId peer_;
  srd::Channel* const& channel_;
  LinkedList<srd::Packet> posted_;
  LinkedList<srd::Packet> refused_;
  std::size_t refusals_ = 0;

  const Duration base_;
  std::uint32_t exponent_ = 0;
  std::uint64_t raised_in_pass_ = 0;
  std::uint32_t fruitless_back_offs_ = 0;
  Timer timer_;
};

}  // namespace hfisim::rxr
