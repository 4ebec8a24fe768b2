// All that an endpoint knows of one peer. It lasts as long as the endpoint.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "hfisim/host/rxr/address.h"
#include "hfisim/host/rxr/outbox.h"

namespace hfisim::rxr {

struct Inbound;
struct Outbound;
struct PostedReceive;

struct Peer {
  Peer(Context& context, PeerId number)
      : id(number),
        outbox(context, number, channel),
        send_credits(context.config.send_credits),
        by_msg_id(&context.shared.memory) {}

  /// As with a peer that has never been heard of (RXR-11).
  void start_afresh(const Config& config) {
    handshake_sent = false;
    features.reset();
    next_msg_id = config.first_message_id;
    expected_msg_id = address.first_message_id;
  }

  [[nodiscard]] RawAddress own_raw_address() const {
    return {own.gid, own.qpn, channel->connids().own};
  }
  /// RXR-17.
  [[nodiscard]] Header request(Type type) const {
    Header header{.type = type};
    if (!features) header.raw_address = own_raw_address();
    return header;
  }
  [[nodiscard]] bool shares_device_reads(const Config& config) const {
    return config.device_reads && (features.value_or(0) & kRdmaReadFeature) != 0;
  }
  /// What one DATA packet holds, and so what one credit is worth.
  [[nodiscard]] std::size_t data_bytes() const { return channel->mtu_bytes() - kDataHeaderBytes; }

  const PeerId id;
  Address address;
  RawAddress own;
  bool is_local = false;
  srd::Channel* channel = nullptr;
  Outbox outbox;

  /// Operations may name it.
  bool is_open = false;
  std::optional<OperationId> disconnect_id;
  Link<Peer> closing{this};

  bool handshake_sent = false;
  std::optional<std::uint64_t> features;  ///< once its HANDSHAKE has come

  // The Sender's.
  std::uint32_t next_msg_id = 0;
  std::uint32_t send_credits;
  std::uint32_t long_sends = 0;
  LinkedList<Outbound> sends;      ///< all that the application has posted, in that order
  LinkedList<Outbound> responses;  ///< to its emulated reads
  LinkedList<Outbound> with_requests;
  LinkedList<Outbound> with_data;
  bool data_goes_first = false;

  // The Receiver's.
  std::uint32_t expected_msg_id = 0;
  /// Held requests, and medium messages that lack a segment.
  std::pmr::unordered_map<std::uint32_t, Inbound*> by_msg_id;
  std::size_t held_requests = 0;
  LinkedList<Inbound> unmatched;
  LinkedList<PostedReceive> receives;  ///< those that name it

  // The Transfers'.
  LinkedList<Inbound> transfers;
  LinkedList<Inbound> wanting_credit;
  std::uint64_t granted_credits = 0;
  Link<Peer> starved{this};
};

}  // namespace hfisim::rxr
