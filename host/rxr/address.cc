#include "hfisim/host/rxr/address.h"

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/base/field.h"
#include "hfisim/base/random.h"

namespace hfisim::rxr {
namespace {

using Host = Le32<32>;
using FirstMessageId = Le32<36>;
using DeviceLength = Le16<40>;
using SharedMemoryLength = Le16<42>;

constexpr std::size_t kFixedBytes = SharedMemoryLength::kEnd;

}  // namespace

// A driver's address has no fixed length, so the gid is a digest of it.
Address Address::of(const StackEnvironment& node, std::uint32_t connid,
                    std::uint32_t first_message_id) {
  Address address{.raw = {.qpn = static_cast<std::uint16_t>(node.self), .connid = connid},
                  .host = node.host,
                  .first_message_id = first_message_id,
                  .device = node.datagrams->address()};
  if (node.shared_memory != nullptr) address.shared_memory = node.shared_memory->address();
  std::uint64_t digest = address.device.size();
  for (const std::uint8_t byte : address.device) digest = mix_bits(digest + byte);
  store<std::uint64_t, std::endian::big>(address.raw.gid.data(), 0xFE80'0000'0000'0000);
  store<std::uint64_t>(address.raw.gid.data() + 8, digest);
  return address;
}

EndpointAddress Address::encode() const {
  EndpointAddress bytes(kFixedBytes + device.size() + shared_memory.size());
  raw.write(bytes.data());
  Host::set(bytes.data(), host);
  FirstMessageId::set(bytes.data(), first_message_id);
  DeviceLength::set(bytes.data(), device.size());
  SharedMemoryLength::set(bytes.data(), shared_memory.size());
  std::ranges::copy(shared_memory, std::ranges::copy(device, bytes.data() + kFixedBytes).out);
  return bytes;
}

Address Address::decode(ConstBytes bytes) {
  const std::uint8_t* const at = bytes.data();
  if (bytes.size() < kFixedBytes ||
      bytes.size() != kFixedBytes + DeviceLength::get(at) + SharedMemoryLength::get(at)) {
    throw InputError(fmt::format(
        "address: these {} bytes are no RxR address; use the peer's address_for()", bytes.size()));
  }
  const std::uint8_t* const device_end = at + kFixedBytes + DeviceLength::get(at);
  return {RawAddress::read(at),
          Host::get(at),
          FirstMessageId::get(at),
          {at + kFixedBytes, device_end},
          {device_end, at + bytes.size()}};
}

}  // namespace hfisim::rxr
