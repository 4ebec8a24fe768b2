// The coverage plan of RxR, and of the reliable layer beneath it.
#pragma once

#include "hfisim/base/coverage.h"

namespace hfisim::rxr::bins {

inline constexpr CoverGroup kRequest{
    "rxr.request",
    "RXR-6 RXR-17 RXR-27 RXR-37 RXR-38 RXR-39 RXR-41",
    "Each type of request arrives, after the handshake and before it",
    {"eager_msg eager_tag medium_msg medium_tag long_msg long_tag eager_write long_write "
     "short_read long_read write_atomic fetch_atomic compare_atomic read_msg read_tag read_write",
     "after_handshake raw_address"}};

inline constexpr CoverGroup kOrder{
    "rxr.order",
    "RXR-21 RXR-22 RXR-23 RXR-W7",
    "Kind of request x where its id lies",
    {"eager medium long_cts long_read atomic", "expected held beyond_window behind"}};

inline constexpr CoverGroup kMatch{
    "rxr.match",
    "RXR-24 RXR-25 RXR-26",
    "A message's protocol x how it meets its receive x whether it fits",
    {"eager medium long_cts long_read", "posted after_hold unexpected claimed", "whole truncated"}};

inline constexpr CoverGroup kQueue{"rxr.queue",
                                   "RXR-25",
                                   "Probes, discards and cancels",
                                   {"probe_finds probe_misses discarded cancelled"}};

inline constexpr CoverGroup kSegment{
    "rxr.segment",
    "RXR-29 RXR-30 RXR-32 RXR-39",
    "Pieces of a transfer that come out of the usual order",
    {"later_segment_first segment_of_held segment_of_unexpected segment_of_matched "
     "data_overtakes data_before_readrsp"}};

inline constexpr CoverGroup kWindow{"rxr.window",
                                    "RXR-31 RXR-32 RXR-33",
                                    "A transfer that needs credits x what it gets",
                                    {"message write read", "first later share_used no_buffers"}};

inline constexpr CoverGroup kRefusal{
    "rxr.refusal",
    "RXR-3 RXR-14 RXR-W12",
    "Why a packet is refused with RNR",
    {"no_device_buffer no_memory_buffer store_for_unexpected store_for_held store_for_segment"}};

inline constexpr CoverGroup kBackOff{
    "rxr.back_off",
    "RXR-3 RXR-4 SRD-7",
    "What follows a refusal",
    {"retried rests requeued first_back_off later_back_off longest_back_off recovered exhausted"}};

inline constexpr CoverGroup kAccess{"rxr.access",
                                    "RXR-36 RXR-W8 RXR-W9",
                                    "One-sided request x the target's verdict",
                                    {"write read atomic", "allowed denied unsound"}};

inline constexpr CoverGroup kTransfer{
    "rxr.transfer",
    "RXR-14 RXR-40 RXR-W8 SRD-8",
    "Reads by the device, shared memory, and keys withdrawn during a transfer",
    {"device_read device_read_denied shared_memory write_withdrawn read_withdrawn"}};

inline constexpr CoverGroup kAbandoned{
    "rxr.abandoned",
    "rxr#restarts rxr#dead-peers",
    "What is open x what becomes of its peer",
    {"queued_send started_send irrevocable_send unanswered_read incoming held_or_partial",
     "dead restarted"}};

inline constexpr CoverGroup kDrop{"rxr.drop",
                                  "RXR-9 RXR-10 RXR-11 RXR-15 RXR-35",
                                  "Packets that dispatch drops",
                                  {"unsupported malformed retired unknown impostor stale_id"}};

inline constexpr CoverGroup kWrap{"rxr.wrap",
                                  "RXR-21 RXR-35 SRD-4",
                                  "Each counter passes its end",
                                  {"msg_id held_across_msg_id slot_generation stamp"}};

inline constexpr CoverGroup kDelivery{
    "rxr.delivery",
    "SRD-1 SRD-2",
    "Kind of sequenced packet x where its number lies",
    {"send read read_data receipt", "next leaves_gap fills_gap duplicate"}};

inline constexpr CoverGroup kRecovery{
    "rxr.recovery",
    "SRD-2 SRD-4 SRD-5 SRD-6",
    "How the reliable layer resends, and what holds it up",
    {"overtaken first_timeout later_timeout verdict_before_resend window_full span_full "
     "driver_busy"}};

inline constexpr CoverGroup kPeer{
    "rxr.peer",
    "SRD-9 SRD-10 SRD-11",
    "How the reliable layer follows a peer",
    {"newcomer restart taken_for_predecessor watch_probe watch_gives_up send_gives_up linger_probe "
     "linger_ends"}};

}  // namespace hfisim::rxr::bins
