#include "hfisim/scenarios/engine/faults/packet_builder.h"

#include <algorithm>

#include <fmt/core.h>

#include "hfisim/base/errors.h"

namespace hfisim {

std::vector<std::uint8_t> build_packet(const Scenario& scenario, FaultSite& site, Route route,
                                       std::size_t opcode, NamedValues fields, ConstBytes payload) {
  const PacketDecoder& decoder = *scenario.protocol().decoder;
  std::vector<std::uint8_t> contents = decoder.build(opcode, fields, payload);
  const NamedValues stated = fields;
  const NamedValues plain = decoder.fields(contents);
  site.address_packet(route, contents);

  const auto overwrites = [](const NamedValues& values, const NamedValue& field) {
    const auto found = std::ranges::find(values, field.name, &NamedValue::name);
    return found != values.end() && found->value != field.value;
  };
  NamedValues addresses = decoder.fields(contents);
  std::erase_if(addresses, [&](const NamedValue& field) { return !overwrites(plain, field); });
  // Built anew, so that what was stated wins, and a checksum covers the addresses.
  add_missing(fields, addresses);
  if (!addresses.empty()) contents = decoder.build(opcode, fields, payload);

  const std::unique_ptr<Framing> framing = make_framing(scenario);
  PacketPool pool;
  const PacketPtr framed = framing->wrap(route, contents, pool);
  framing->fill_checks(framed->bytes());
  const NamedValues sent = decoder.fields(framing->contents(framed->bytes()));
  for (const NamedValue& field : stated) {
    if (!overwrites(sent, field)) continue;
    throw InputError(fmt::format("{} = {}: another field or a CRC takes its place in the packet",
                                 field.name, field.value));
  }
  return contents;
}

}  // namespace hfisim
