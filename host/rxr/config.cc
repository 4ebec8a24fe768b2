#include "hfisim/host/rxr/config.h"

#include "hfisim/host/common/retry_timeouts.h"

namespace hfisim::rxr {
namespace {

constexpr std::uint64_t kGiB = std::uint64_t{1024} * kMiB;
constexpr std::uint64_t kMostPackets = 65536;

void declare_reliable_layer(Settings& keys, srd::Config& config) {
  keys.count("window", config.window_packets,
             "The most packets on the wire to one peer. The peer allows at most half of its "
             "receive queue: on an HFI (`nic.eager_buffers` - 3) / 2, which is 14 by default.")
      .range(1, srd::kSpan);
  keys.time("retransmit_timeout", config.retransmit_timeout,
            "The reliable layer's first wait for an ACK. It doubles with each timeout in a row.")
      .range(kShortestRetryTimeout, kLongestRetryTimeout);
  keys.time("max_retransmit_timeout", config.max_retransmit_timeout,
            "Where the doubling stops, and how often a silent peer is probed.")
      .range(kShortestRetryTimeout, kLongestRetryTimeout);
  keys.count("retry_limit", config.retry_limit,
             "Resends or probes in a row that draw no answer, after which the peer is unreachable.")
      .range(1, 100'000);
  keys.count("rnr_retry", config.rnr_retry,
             "How often the reliable layer itself repeats a refused packet before RxR sees RNR. "
             "7 means for ever.")
      .range(0, srd::kRetryForEver);
}

}  // namespace

void declare(Settings& keys, Config& config) {
  keys.bytes("max_medium_message", config.max_medium_bytes,
             "The largest message that is sent at once, without a CTS.")
      .range(0, kGiB);
  keys.flag("device_reads", config.device_reads,
            "Offers RDMA read in the HANDSHAKE. It is used once both ends have offered it.");
  keys.bytes("min_read_message", config.min_read_message_bytes,
             "The smallest long message that its receiver fetches with device reads. Without "
             "`device_reads` it does nothing.")
      .range(0, kGiB);
  keys.bytes("min_read_write", config.min_read_write_bytes,
             "The smallest long write that its target fetches with device reads. Without "
             "`device_reads` it does nothing.")
      .range(0, kGiB);
  keys.count("first_message_id", config.first_message_id, "The first msg_id to each peer.")
      .same_on_all_nodes();
  keys.count("reorder_window", config.reorder_window,
             "Message ids, from the expected one on, whose first packet to arrive is always held. "
             "Further segments, and later ids, which overflow, are held only within "
             "`unexpected_limit`.")
      .range(1, kMostPackets);
  keys.bytes("unexpected_limit", config.unexpected_limit_bytes,
             "What unexpected and early packets may fill before more are refused with RNR. A "
             "refused message holds up its sender's later messages, writes and atomics.")
      .range(0, kGiB);
  keys.count("receive_buffers", config.receive_buffers,
             "Packet buffers posted in each progress pass, and the most credits granted in all. A "
             "pass takes at most 8 packets from a port, so with 8 or more no RNR is for want of a "
             "buffer.")
      .range(1, kMostPackets);
  keys.count("receive_credits", config.receive_credits,
             "Packets of long transfers that the peers sending at one time share.")
      .range(1, kMostPackets);
  keys.count("send_credits", config.send_credits,
             "Packets that the long transfers to one peer ask for between them.")
      .range(1, kMostPackets);
  keys.count("min_credits", config.min_credits, "The smallest request and grant, in packets.")
      .range(1, kMostPackets);
  keys.count("rnr_limit", config.rnr_limit,
             "Back-offs in a row that get no refused packet through, after which the peer is "
             "unreachable.")
      .range(1, 1'000'000);
  declare_reliable_layer(keys, config);
}

void validate(const Config& config) {
  validate_retry_timeouts(config.retransmit_timeout, config.max_retransmit_timeout);
}

}  // namespace hfisim::rxr
