// The coverage plan of the usNIC.
#pragma once

#include "hfisim/base/coverage.h"

namespace hfisim::usnic::bins {

inline constexpr CoverGroup kReceive{"usnic.receive",
                                     "VIC-9 VIC-10 VIC-13 VIC-15",
                                     "A frame's fate x its FCS",
                                     {"stored cut_short no_buffer no_filter", "bad_fcs good_fcs"}};

inline constexpr CoverGroup kChecksum{"usnic.checksum",
                                      "VIC-9 VIC-16",
                                      "IP checksum x UDP checksum, of a frame with a good FCS",
                                      {"bad_ip good_ip", "bad_udp good_udp"}};

inline constexpr CoverGroup kScatter{
    "usnic.scatter",
    "VIC-8",
    "Buffers that a frame fills x how the last one ends x whether the frame leaves some unused",
    {"one several eight", "room_left exact_fit", "all_used some_spare"},
    {{{"eight.*.some_spare", "A frame has at most eight buffers."}}}};

inline constexpr CoverGroup kSend{
    "usnic.send",
    "VIC-3 VIC-11 VIC-17",
    "A sent frame's size x its buffers x whether it asks for a completion",
    {"padded standard jumbo", "one several", "silent completed"}};

inline constexpr CoverGroup kCorner{
    "usnic.corner",
    "VIC-1 VIC-3 VIC-8 VIC-14",
    "Queues at their limits, and descriptors that the device refuses",
    {"work_queue_full last_receive_buffers second_queue_pair bad_send stray_continuation"}};

inline constexpr CoverGroup kWrap{
    "usnic.wrap",
    "VIC-1 VIC-4 VIC-5",
    "Each ring passes its end: between frames or within one, and to each colour",
    {"work_queue work_queue_in_frame receive_queue receive_queue_in_frame send_colour_0 "
     "send_colour_1 receive_colour_0 receive_colour_1"}};

}  // namespace hfisim::usnic::bins
