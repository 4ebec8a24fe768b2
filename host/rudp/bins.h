// The coverage plan of RUDP, which CH3's stream exercises too.
#pragma once

#include "hfisim/base/coverage.h"

namespace hfisim::rudp::bins {

inline constexpr CoverGroup kSegment{
    "rudp.segment",
    "RUDP-4 RUDP-5 RUDP-W4",
    "A segment's place in its message x how its bytes leave x whether it is a resend",
    {"only first middle last", "copied borrowed ended_early", "new resent"},
    {{{"only|last.ended_early.*", "A segment that ends early leaves bytes for another."}}}};

inline constexpr CoverGroup kData{
    "rudp.data",
    "RUDP-15 RUDP-17",
    "Opcode x what the receiver finds",
    {"first last", "expected duplicate first_gap later_gap behind_no_receive closed"}};

inline constexpr CoverGroup kReply{
    "rudp.reply",
    "RUDP-8 RUDP-9 RUDP-10 RUDP-W2 RUDP-W3",
    "ACK or NAK x what it covers. `rewound` packets were due to be sent again",
    {"ack nak", "stale premature nothing_new rewound some all"}};

inline constexpr CoverGroup kRecovery{
    "rudp.recovery",
    "RUDP-7 RUDP-10 RUDP-11 RUDP-W9",
    "Why the sender goes back, or does not",
    {"nak_at_message_start nak_within_message repeated_nak first_timeout later_timeout "
     "timeout_before_sending gives_up"}};

inline constexpr CoverGroup kReceive{
    "rudp.receive",
    "RUDP-17 RUDP-19 RUDP-20 RUDP-W1 RUDP-W8",
    "How a receive begins and ends",
    {"no_receive no_receive_again invited empty whole truncated failed_posted failed_half_filled"}};

inline constexpr CoverGroup kWait{"rudp.wait",
                                  "RUDP-5 RUDP-6 RUDP-W5",
                                  "What holds a sender up",
                                  {"window_full driver_busy end_of_turn lent_buffers"}};

inline constexpr CoverGroup kKeepAlive{"rudp.keep_alive",
                                       "rudp#keep-alives",
                                       "The watch on an idle peer",
                                       {"sent repeated answered gives_up"}};

inline constexpr CoverGroup kDrop{"rudp.drop",
                                  "RUDP-12 RUDP-14",
                                  "Datagrams that reach no connection",
                                  {"too_short wrong_length stray unknown_opcode"}};

inline constexpr CoverGroup kWrap{"rudp.wrap",
                                  "RUDP-3",
                                  "What meets the wrap of the sequence number",
                                  {"accepted reply_across gap_across resend_across"}};

}  // namespace hfisim::rudp::bins
