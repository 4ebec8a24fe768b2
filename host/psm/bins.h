// The coverage plan of the PSM stack.
#pragma once

#include "hfisim/base/coverage.h"

namespace hfisim::psm::bins {

// Connections.

inline constexpr CoverGroup kConnection{
    "psm.connection",
    "CON-6 CON-9 CON-12 ERR-9",
    "What happens to a connection x its outgoing state",
    {"connect_request connect_reply disconnect_request disconnect_reply timeout give_up",
     "none waiting established draining waiting_disconnect"},
    {{{"timeout.none|established", "A connection's timer runs only while it waits."}}}};

inline constexpr CoverGroup kConnectCase{
    "psm.connect_case",
    "CON-8 CON-9 CON-10",
    "The rarer rows of CON-9",
    {"repeated_request stray_request refused denied disconnect_without_record peer_reopened"}};

// Messages.

inline constexpr CoverGroup kMessage{
    "psm.message",
    "MQ-7 MQ-8 MQ-9 MQ-10 MQ-11 MQ-12 MQ-14",
    "A sent message's opcode x its flow x whether its length is whole dwords",
    {"tiny short eager rts", "pio dma", "dwords odd_bytes"}};

inline constexpr CoverGroup kLimit{"psm.limit",
                                   "MQ-7",
                                   "A message's length is at a threshold, or one byte above it",
                                   {"zero tiny fragment pio eager", "at above"}};

inline constexpr CoverGroup kMatch{
    "psm.match",
    "MQ-2 MQ-3 MQ-4 MQ-6",
    "How a message meets its receive x its protocol x whether it fits",
    {"posted unexpected arriving claimed", "eager rendezvous", "whole truncated"},
    {{{"arriving.rendezvous.*", "An RTS is one packet."}}}};

inline constexpr CoverGroup kQueue{
    "psm.queue",
    "MQ-4 MQ-5 MQ-9 MQ-19",
    "Probes, cancels and copies",
    {"probe_finds probe_misses cancelled bounced gathered scattered"}};

inline constexpr CoverGroup kOrder{"psm.order",
                                   "ORD-2 ORD-3 AM-4",
                                   "Kind of message x where its msgseq lies",
                                   {"matched active", "in_turn held too_far stale"}};

inline constexpr CoverGroup kRendezvous{
    "psm.rendezvous",
    "MQ-15 MQ-16 MQ-17 MQ-18",
    "What follows a plain CTS",
    {"nothing_accepted data_was_in_rts under_a_dword pio_dwords pio_odd_bytes dma_dwords "
     "dma_odd_bytes"}};

inline constexpr CoverGroup kActive{"psm.active",
                                    "AM-2 AM-3 AM-5",
                                    "A handled active message's opcode x where its data was",
                                    {"no_reply request reply", "no_data in_header in_payload"}};

inline constexpr CoverGroup kWait{
    "psm.wait",
    "GBN-4 GBN-9 GBN-20 CTL-2 PND-2 AM-5 TID-34 TID-37",
    "Each resource that something has to wait for",
    {"credits pio dma control earlier_dma block_for_message block_for_long_data block_for_cts "
     "block_for_grant block_for_window block_for_active tidflow tid_entries send_descriptor "
     "request_slot reply_slot"}};

// Go-back-N.

inline constexpr CoverGroup kSequence{"psm.sequence",
                                      "GBN-10 GBN-12",
                                      "Flow x row of GBN-10",
                                      {"pio dma", "expected first_gap later_gap duplicate"}};

inline constexpr CoverGroup kOutOfTurn{
    "psm.out_of_turn",
    "GBN-10 HDR-11",
    "Each sequenced opcode comes early, and comes again",
    {"tiny short eager rts cts long_data completion active", "early duplicate"}};

inline constexpr CoverGroup kAck{
    "psm.ack",
    "GBN-14 GBN-15 GBN-16 GBN-17 TID-26",
    "Flow x what an ACK, piggybacked or not, covers. `rewound` packets were due to be sent again",
    {"pio dma tidflow", "out_of_range nothing_new rewound part_of_block some_blocks all"},
    {{{"pio.part_of_block", "A PIO block is one packet."}}}};

inline constexpr CoverGroup kNak{"psm.nak",
                                 "GBN-18 GBN-19 GBN-20 TID-26 TID-27",
                                 "Flow x what a NAK leads to",
                                 {"pio dma tidflow", "out_of_range all_arrived resend pause"}};

inline constexpr CoverGroup kNakCut{
    "psm.nak_cut",
    "GBN-21 TID-28",
    "A block of several packets x the packet that a NAK names x whether it was trimmed before",
    {"dma tidflow", "first second middle last", "whole trimmed"}};

inline constexpr CoverGroup kTrim{
    "psm.trim",
    "GBN-22 TID-28 TID-31 TID-32b TID-33",
    "Where a trim leaves a block",
    {"odd_tail same_entry start_of_entry within_later_entry om_switches past_short_first_packet"}};

inline constexpr CoverGroup kTimeout{
    "psm.timeout",
    "ERR-3 ERR-4 ERR-9 ERR-10",
    "Flow x what its timer finds",
    {"pio dma tidflow", "first_probe later_probe idle_probe dma_behind gives_up"},
    {{{"pio.dma_behind", "The PIO flow uses no DMA."},
      {"tidflow.idle_probe", "Only the message flow is probed while idle."}}}};

inline constexpr CoverGroup kProbe{"psm.probe",
                                   "ERR-6",
                                   "Flow x the answer to ERR_CHK",
                                   {"pio dma", "ack nak nak_again nak_with_becn"}};

// Expected receive.

inline constexpr CoverGroup kAlignment{"psm.alignment",
                                       "TID-5 TID-13",
                                       "A finished window's head bytes x its tail bytes",
                                       {"head0 head1 head2 head3", "tail0 tail1 tail2 tail3"}};

inline constexpr CoverGroup kGrant{
    "psm.grant",
    "TID-3 TID-4 TID-35",
    "A window's place in its message x its TID entries",
    {"only first middle last", "one_entry several_entries shrunk"},
    {{{"only|last.shrunk", "A window that shrinks leaves bytes for another."}}}};

inline constexpr CoverGroup kWindowBlock{
    "psm.window_block",
    "TID-14 TID-15 TID-16",
    "Engine x a block of a window",
    {"pio dma", "several_packets erratum_size suppressed asks_for_ack"},
    {{{"pio.several_packets", "A PIO block is one packet."},
      {"dma.suppressed",
       "A DMA block of one packet is a window's last, or has the erratum's size."}}}};

inline constexpr CoverGroup kWindowPacket{
    "psm.window_packet",
    "TID-17 TID-18 TID-19 RHF-4",
    "How an EXPTID header came x its sequence against the shadow x whether it ends the window",
    {"counted flagged diverted", "behind at_shadow gap", "not_last last"}};

inline constexpr CoverGroup kPayloadLost{
    "psm.payload_lost",
    "TID-24 RHF-3 RHF-9",
    "Why an EXPTID payload is lost x what the receiver does",
    {"data_error eager_full", "no_window old_generation no_descriptor have_it restart"},
    {{{"eager_full.no_descriptor", "An intact header gives the sd id."}}}};

inline constexpr CoverGroup kWindowProbe{
    "psm.window_probe",
    "TID-25 TID-39",
    "Row of TID-25, with S = R apart as `last_lost` x whether the context is shared",
    {"finished nak_lost data_lost last_lost ack_lost", "own shared"}};

inline constexpr CoverGroup kWindowCase{
    "psm.window_case",
    "TID-17 TID-21 TID-22 TID-26 TID-30",
    "Restarts of a finished window, and packets that outlive theirs",
    {"no_restart one_restart several_restarts restarts_ask_becn restart_limit late_packet "
     "old_generation late_answer bad_completion"}};

// Errors, congestion and wraps.

inline constexpr CoverGroup kRhfRow{
    "psm.rhf_row",
    "RHF-2 RHF-8",
    "Row of RHF-2 x whether a data error is flagged too",
    {"eager_tid generation sequence expected_tid other", "no_data_error data_error"},
    {{{"other.no_data_error", "No other error reaches a user's context."}}}};

inline constexpr CoverGroup kEagerFull{"psm.eager_full",
                                       "RHF-3",
                                       "The packet whose payload a full eager ring drops",
                                       {"short eager rts cts long_data exptid connection active"}};

inline constexpr CoverGroup kEagerFullNak{"psm.eager_full_nak",
                                          "RHF-3",
                                          "Flow x whether a lost payload draws a NAK",
                                          {"pio dma", "nak nak_already_sent duplicate"}};

inline constexpr CoverGroup kDrop{"psm.drop",
                                  "STR-1 STR-2 STR-4 SUM-3",
                                  "Packets with no RHF error that are dropped",
                                  {"unknown_opcode stray malformed checksum"}};

inline constexpr CoverGroup kCongestion{
    "psm.congestion",
    "CCA-3 CCA-4 CCA-5 CCA-6 CCA-7 CCA-10",
    "Each source of a BECN, and each move of the CCTI",
    {"fecn_on_flow fecn_on_window long_gap prescanned_fecn prescanned_becn becn_on_ack first_raise "
     "later_raise at_limit recovered"}};

inline constexpr CoverGroup kWrap{
    "psm.wrap",
    "GBN-1 ORD-1 AM-4 TID-1 TID-2 TID-9",
    "Each counter passes its end",
    {"msgseq active_msgseq held_across_msgseq generation_13 generation_20 receive_genc send_genc"}};

inline constexpr CoverGroup kPsnWrap{
    "psm.psn_wrap",
    "GBN-1 GBN-8 GBN-18 TID-9",
    "Width of a PSN x what meets its wrap",
    {"psn_24 psn_31 sequence_11", "between_blocks within_block going_back"}};

}  // namespace hfisim::psm::bins
