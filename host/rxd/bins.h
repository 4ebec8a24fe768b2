// The coverage plan of RxD.
#pragma once

#include "hfisim/base/coverage.h"

namespace hfisim::rxd::bins {

inline constexpr std::string_view kOps = "msg tagged read_req read_rsp write";

inline constexpr CoverGroup kConnection{"rxd.connection",
                                        "RXD-5 RXD-7 RXD-8 RXD-W8 RXD-W13",
                                        "A connection packet x the peer's state",
                                        {"connreq connresp", "connecting connected closed"}};

inline constexpr CoverGroup kEnd{
    "rxd.end",
    "RXD-W13",
    "How a connection ends",
    {"closed close_waits connect_gives_up sender_gives_up receiver_gives_up watch_gives_up"}};

inline constexpr CoverGroup kStart{"rxd.start",
                                   "RXD-11 RXD-12 RXD-13 RXD-35",
                                   "Operation x where its start's sequence lies",
                                   {kOps, "expected early duplicate"}};

inline constexpr CoverGroup kRefusal{"rxd.refusal",
                                     "RXD-14 RXD-26 RXD-34",
                                     "What a refused start lacks x whether it was refused before",
                                     {"receive_slot transmit_slot unexpected_room", "first again"}};

inline constexpr CoverGroup kDuplicate{
    "rxd.duplicate",
    "RXD-13 RXD-20 RXD-W1 RXD-W11 RXD-W12",
    "A packet of a transfer that has had its turn x that transfer's fate",
    {"start data", "delivered open discarded denied abandoned"},
    {{{"data.open", "An open transfer handles its own data."}}}};

inline constexpr CoverGroup kData{"rxd.data",
                                  "RXD-17 RXD-20 RXD-W9",
                                  "Where a data segment lies x whether nacks are on",
                                  {"expected duplicate early beyond_window", "acks nacks"}};

inline constexpr CoverGroup kGrant{
    "rxd.grant", "RXD-18 RXD-19", "What limits a window", {"no_credit need max_grant credits"}};

inline constexpr CoverGroup kAck{
    "rxd.ack",
    "RXD-4 RXD-16 RXD-36 RXD-W1",
    "What an ack tells the sender",
    {"premature stale unexpected refused invited late_refusal read_taken done window no_window "
     "nothing_new"}};

inline constexpr CoverGroup kReply{"rxd.reply",
                                   "RXD-4 RXD-31 RXD-W5",
                                   "Reply x whether its transfer is still there",
                                   {"ack nack discard deny", "finished open"}};

inline constexpr CoverGroup kTimeout{
    "rxd.timeout",
    "RXD-23 RXD-24",
    "Operation x what its timer finds",
    {kOps, "probe behind_refusal start_resent data_resent"},
    {{{"read_rsp.behind_refusal", "A response is taken out of turn."},
      {"read_req.data_resent", "A read request is a lone start."}}}};

inline constexpr CoverGroup kRecovery{
    "rxd.recovery",
    "RXD-12 RXD-20 RXD-23 RXD-W10",
    "The other ways in which a loss is made good",
    {"connreq_resent sent_twice grant_resent nack_resend nack_ignored nack_withheld "
     "later_starts_resent held_start_taken held_data_taken"}};

inline constexpr CoverGroup kMatch{"rxd.match",
                                   "RXD-26 RXD-27 RXD-28 RXD-30 RXD-32",
                                   "What becomes of a message or a receive",
                                   {"posted unexpected peeked claimed discarded cancelled"}};

inline constexpr CoverGroup kFinished{
    "rxd.finished",
    "RXD-21 RXD-33 RXD-36 RXD-W4",
    "A whole incoming transfer x its length",
    {"message truncated write write_with_data read", "empty start_only segments"},
    {{{"truncated.empty", "An empty message fits any buffer."}}}};

inline constexpr CoverGroup kDenied{
    "rxd.denied",
    "RXD-W5",
    "What is denied",
    {"write read stray_response unknown_op rest_of_incoming rest_of_read"}};

inline constexpr CoverGroup kWait{"rxd.wait",
                                  "RXD-5 RXD-10 RXD-22",
                                  "What a transfer waits for",
                                  {"connection active_transmits transmit_slot driver"}};

inline constexpr CoverGroup kDrop{"rxd.drop",
                                  "RXD-1 RXD-W2 RXD-W3",
                                  "Datagrams that reach no transfer",
                                  {"unknown malformed stray"}};

inline constexpr CoverGroup kWrap{"rxd.wrap",
                                  "RXD-10",
                                  "What meets the wrap of the sequence number",
                                  {"taken early_across duplicate_across"}};

}  // namespace hfisim::rxd::bins
