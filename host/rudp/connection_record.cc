#include "hfisim/host/rudp/connection_record.h"

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/host/rudp/wire.h"

namespace hfisim::rudp {
namespace {

using RecordPeerId = Be16<0>;
using RecordResult = Be32<12>;
using RecordDataLength = Be32<20>;

constexpr std::size_t kFixedBytes = 24;
constexpr std::size_t kMaxDataBytes = 256;

}  // namespace

EndpointAddress ConnectionRecord::encode() const {
  ensure(datagram_address.size() <= kMaxDataBytes, "a datagram address fits a connection record");
  EndpointAddress bytes(kFixedBytes + datagram_address.size());
  RecordPeerId::set(bytes.data(), peer_id);
  RecordResult::set(bytes.data(), result);
  RecordDataLength::set(bytes.data(), datagram_address.size());
  std::ranges::copy(datagram_address, bytes.data() + kFixedBytes);
  return bytes;
}

ConnectionRecord ConnectionRecord::decode(ConstBytes bytes) {
  if (bytes.size() < kFixedBytes || bytes.size() > kFixedBytes + kMaxDataBytes ||
      RecordDataLength::get(bytes.data()) != bytes.size() - kFixedBytes ||
      RecordPeerId::get(bytes.data()) >= kMaxConnections) {
    throw InputError(fmt::format(
        "address: these {} bytes are no RUDP connection record; use the peer's address_for()",
        bytes.size()));
  }
  return {RecordPeerId::get(bytes.data()), RecordResult::get(bytes.data()),
          bytes.subspan(kFixedBytes)};
}

}  // namespace hfisim::rudp
