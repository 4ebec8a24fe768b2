// The kinds of CPU work that a stack reports, so that a simulated host can charge time for them.
#pragma once

namespace hfisim {

enum class Work {
  kPost,     ///< taking one send or receive from the application
  kPoll,     ///< one look for new packets
  kReceive,  ///< handling one packet's header
  kSend,     ///< building one packet's header
  kMatch,    ///< one search of the matching queues
  kCopy,     ///< copying the given number of bytes
};

}  // namespace hfisim
