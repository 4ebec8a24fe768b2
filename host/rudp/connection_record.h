// What each end of a connection tells the other, out of band (RUDP-1).
#pragma once

#include <cstdint>

#include "hfisim/host/common/endpoint.h"

namespace hfisim::rudp {

struct ConnectionRecord {
  std::uint32_t peer_id = 0;  ///< what the reader must put in src_peer_id
  std::uint32_t result = 0;   ///< anything but 0 is a refusal
  /// The record's user data. It stands for the IPv4 address and the port, which are sent as 0.
  ConstBytes datagram_address;

  [[nodiscard]] EndpointAddress encode() const;
  /// Points into `bytes`. Throws InputError if they are no record.
  [[nodiscard]] static ConnectionRecord decode(ConstBytes bytes);
};

}  // namespace hfisim::rudp
