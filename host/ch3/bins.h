// The coverage plan of CH3.
#pragma once

#include "hfisim/base/coverage.h"

namespace hfisim::ch3::bins {

inline constexpr std::string_view kMessages = "eager short sync ready rts";

inline constexpr CoverGroup kStream{"ch3.stream",
                                    "CH3-3 CH3-4 CH3-5",
                                    "Where the stream is cut",
                                    {"header payload", "whole split", "ends_piece more_follows"}};

inline constexpr CoverGroup kArrival{"ch3.arrival",
                                     "CH3-9 CH3-10 CH3-16 CH3-22 CH3-40",
                                     "Packet type x what the message finds x its length",
                                     {kMessages, "posted unexpected revoked", "empty data"}};

inline constexpr CoverGroup kTake{
    "ch3.take",
    "CH3-17 CH3-20 CH3-22 CH3-25 CH3-32",
    "The unexpected message that a receive takes x whether it was claimed",
    {"whole arriving sync_whole sync_arriving rts not_ready revoked unreachable", "found claimed"},
    {{{"revoked.found", "A revoke empties the queue."}}}};

inline constexpr CoverGroup kReceived{"ch3.received",
                                      "CH3-28 CH3-29 CH3-30",
                                      "Packet type x how its receive ends",
                                      {kMessages, "ok truncated mistyped"}};

inline constexpr CoverGroup kFailedReceive{"ch3.failed_receive",
                                           "CH3-38 CH3-41 CH3-W3",
                                           "Why a receive fails x its state",
                                           {"revoked unreachable", "new posted matched"}};

inline constexpr CoverGroup kSend{
    "ch3.send",
    "CH3-13 CH3-18 CH3-26 CH3-37 CH3-W3 CH3-W11",
    "Replies that find a send in an unusual state, and sends that fail",
    {"to_self ack_before_taken ack_after_taken cts reply_after_revoke revoked_awaiting_ack "
     "revoked_awaiting_cts ended_awaiting_reply ended_while_writing"}};

inline constexpr CoverGroup kCancel{"ch3.cancel",
                                    "CH3-33 CH3-34 CH3-35 CH3-36",
                                    "What a cancel finds",
                                    {"receive eager sync rts too_late"}};

inline constexpr CoverGroup kProbe{"ch3.probe",
                                   "CH3-31 CH3-32",
                                   "What a probe finds x whether it claims",
                                   {"nothing whole arriving rts revoked", "peek claim"}};

inline constexpr CoverGroup kRevoke{
    "ch3.revoke",
    "CH3-37 CH3-38 CH3-39 CH3-W9",
    "Revokes, and packets that come before the join",
    {"first_heard heard_again purges_message spares_recovery early_revoke early_message"}};

inline constexpr CoverGroup kClose{
    "ch3.close",
    "ch3#closing CH3-41",
    "The close handshake, and a peer that is lost",
    {"asked both_ask agreed waits_for_sends lost_between_packets lost_in_packet"}};

inline constexpr CoverGroup kFlaw{
    "ch3.flaw",
    "CH3-12 CH3-W4 CH3-W5 CH3-W6 CH3-W8",
    "Why a connection is broken off",
    {"unknown_type bad_length bad_envelope bad_handle bad_control over_budget"}};

inline constexpr CoverGroup kWrap{
    "ch3.wrap", "ch3#packets", "A request id's reuse count passes its end", {"send_id receive_id"}};

}  // namespace hfisim::ch3::bins
