// Datagrams on an HFI: each is one eager packet, sent by PIO (docs/spec/rudp.md, Eager datagrams).
// A context has one PIO ring, so they leave in order, and borrowed bytes are free at once.
#pragma once

#include <memory>

#include "hfisim/driver/api/datagram_driver.h"
#include "hfisim/driver/api/hfi_port.h"

namespace hfisim {

/// `port` is newly opened, serves nothing else, and outlives the driver.
[[nodiscard]] std::unique_ptr<DatagramDriver> make_eager_datagram_driver(HfiPort& port);

/// What that driver's counters() gives before anything has happened.
[[nodiscard]] NamedValues zero_eager_datagram_counters();

/// The datagram that the header claims, as far as it is there, without padding. It takes any bytes,
/// and the result always lies within them.
[[nodiscard]] ConstBytes carried_datagram(ConstBytes hfi_packet);

/// Enough of a context's address for write_eager_header().
[[nodiscard]] DatagramAddress eager_datagram_address(const HfiContextInfo& context);

/// Writes the 56 bytes ahead of a datagram, or as many as fit, leaving the HCRC 0 as software does.
/// `to_address` is the address() of such a driver, or else it throws DriverError.
void write_eager_header(Bytes hfi_packet, const HfiContextInfo& from, ConstBytes to_address,
                        std::size_t datagram_bytes);

}  // namespace hfisim
