// The coverage plan of the HFI.
#pragma once

#include "hfisim/base/coverage.h"

namespace hfisim::bins {

inline constexpr std::string_view kTidflowRows =
    "row1_unchecked row2_wrong_generation row3_in_sequence row4_first_mismatch row5_stuck";

inline constexpr CoverGroup kTidflow{
    "hfi.tidflow",
    "hfi-hardware#5.2 receive-core#expected-packets",
    "Row of the tidflow table x SH (ignored if the flow lacks HdrSuppEnabled) x the header's fate",
    {kTidflowRows, "no_sh sh sh_ignored", "delivered suppressed withheld overflowed"},
    {{{"row[1245]*.*.suppressed", "Only row 3 suppresses a header."},
      {"row3*.no_sh|sh_ignored.suppressed", "Suppression needs both SH and HdrSuppEnabled."},
      {"row[134]*.*.withheld", "Only rows 2 and 5 withhold a header."}}}};

inline constexpr CoverGroup kUnsound{
    "hfi.unsound",
    "hfi-hardware#2.2 hfi-hardware#5.2",
    "Row of the tidflow table x an error on top of it x whether the payload is written",
    {kTidflowRows, "data_error tid_error", "dropped written"},
    {{{"*.*.written", "Either kind of error stops an expected payload."}}}};

inline constexpr CoverGroup kTidflowWrite{
    "hfi.tidflow_write",
    "hfi-hardware#5.1 hfi-hardware#5.3 TID-18 TID-22",
    "What the host writes to a live flow x its SeqMismatch x whether a packet came since its read",
    {"park same_generation new_generation", "clean stuck", "quiet raced"}};

inline constexpr CoverGroup kRhf{
    "hfi.rhf",
    "hfi-hardware#2.1 hfi-hardware#2.2 receive-core#lengths-and-data-errors",
    "RHF flag x receive type, where `diverted` is an expected packet that the FECN rule made eager",
    {"clean icrc len khdr_len dc dc_unc ecc tid sequence generation",
     "expected eager diverted ib error"},
    {{{"sequence|generation.eager|diverted|ib|error", "Only type Expected has flow errors."},
      {"khdr_len|tid.ib|error", "Types IB and Error have neither KHdrLenErr nor TIDErr."}}}};

inline constexpr CoverGroup kHeaderError{"hfi.header_error",
                                         "hfi-hardware#2.1 receive-core#type",
                                         "RcvTypeErr of a packet of type Error",
                                         {"opcode min_length hcrc version context tid"},
                                         {{{"tid", "KHdrTIDErr is never generated."}}}};

inline constexpr CoverGroup kMark{"hfi.mark",
                                  "hfi-hardware#1.1 hfi-hardware#5.4",
                                  "Congestion bit x receive type",
                                  {"fecn becn", "expected eager diverted"}};

inline constexpr CoverGroup kQueueFull{
    "hfi.queue_full",
    "hfi-hardware#3.1 receive-core#header-queue RHF-7",
    "The packet that a full header queue drops, by its PSM opcode",
    {"tiny short eager rts cts long_data exptid completion ack nak becn err_chk err_chk_gen "
     "connect_request connect_reply disconnect_request disconnect_reply am_noreply am_request "
     "am_reply datagram"}};

inline constexpr CoverGroup kEager{
    "hfi.eager",
    "hfi-hardware#3.2 receive-core#eager-packets",
    "Where an eager payload goes x receive type",
    {"no_payload buffer_start packed ring_full entry_invalid", "eager diverted"}};

inline constexpr CoverGroup kTid{
    "hfi.tid",
    "hfi-hardware#4 receive-core#expected-packets",
    "TIDCtrl x OM x whether an expected payload is written in two pieces",
    {"even odd pair", "om0 om1", "whole split"},
    {{{"even|odd.*.split", "Only a pair has a second entry."}}}};

inline constexpr CoverGroup kCorner{
    "hfi.corner",
    "hfi-hardware#2.2 hfi-hardware#3.1 hfi-hardware#3.2 receive-core#order",
    "Rare meetings of a packet and the receive side's state",
    {"suppressed_past_full_queue no_payload_past_full_ring several_data_errors ecc_hidden "
     "last_tidflow header_stall eager_stall"}};

inline constexpr CoverGroup kQueueEntry{"hfi.queue_entry",
                                        "hfi-hardware#3.1 receive-core#header-queue",
                                        "Size of a user's header queue entry x how it is announced",
                                        {"64_bytes 128_bytes", "by_sequence by_tail"}};

inline constexpr CoverGroup kWrap{
    "hfi.wrap",
    "hfi-hardware#3.1 hfi-hardware#3.2 hfi-hardware#5.2 hfi-hardware#6.2 hfi-hardware#6.3",
    "Each counter and ring of the NIC passes its end",
    {"rcv_seq header_queue eager_ring tidflow_sequence pio_count pio_ring pio_ring_in_packet "
     "sdma_ring sdma_ring_in_packet"}};

inline constexpr CoverGroup kSend{"hfi.send",
                                  "hfi-hardware#6.1 hfi-hardware#6.2 hfi-hardware#6.3",
                                  "Sender x the packet that leaves x StaticRateControl",
                                  {"pio sdma", "header_only eager expected", "unpaced paced"}};

inline constexpr CoverGroup kCredits{
    "hfi.credits",
    "hfi-hardware#6.2",
    "Why a credit word is written, and a PIO ring with no block free",
    {"pbc threshold error forced ring_full"}};

inline constexpr CoverGroup kHalt{
    "hfi.halt",
    "hfi-hardware#6.2",
    "Why a send context halts",
    {"disallowed_packet inconsistent_start crosses_boundary overflow out_of_bounds injected"}};

inline constexpr CoverGroup kHaltLoss{"hfi.halt_loss",
                                      "hfi-hardware#6.2",
                                      "What a halt loses",
                                      {"nothing whole_packets half_written_packet later_packet"}};

inline constexpr CoverGroup kRefusal{"hfi.refusal",
                                     "hfi-hardware#6.2",
                                     "The send check that a packet fails",
                                     {"bypass length vl grh opcode slid pkey job_key"}};

}  // namespace hfisim::bins
