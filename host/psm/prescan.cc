#include "hfisim/host/psm/prescan.h"

#include "hfisim/base/layout/rhf.h"
#include "hfisim/host/psm/bins.h"

namespace hfisim::psm {
namespace {

bool asks_for_becn(const Header& header) {
  const Opcode opcode = opcode_of(header);
  return header.get<bth::Fecn>() != 0 && (is_sequenced(opcode) || opcode == Opcode::kExpTid);
}

// A NAK keeps its BECN, since the pause that it asks for starts where the NAK rewinds the flow.
bool lowers_rate(const Header& header) {
  const Opcode opcode = opcode_of(header);
  return opcode == Opcode::kBecn || (opcode == Opcode::kAck && header.get<bth::Becn>() != 0);
}

}  // namespace

void Prescan::scan() {
  HfiDriver& driver = path_.context.driver;
  while (const std::optional<ReceivedPacket> packet = driver.look_ahead(seen_entries_)) {
    ++seen_entries_;
    driver.spend(Work::kPoll);
    if (rhf::Errors::get(packet->rhf) == 0) act_on(packet->header);
  }
}

void Prescan::act_on(const Header& header) {
  Peer* peer = peers_.sender_of(header);
  if (peer == nullptr) return;
  Context& context = path_.context;
  if (asks_for_becn(header)) {
    COVER(context.events, bins::kCongestion, "prescanned_fecn");
    ++context.counters.prescanned_marks;
    const std::uint32_t flow = header.get<bth::Flow>();
    const bool names_flow = opcode_of(header) != Opcode::kExpTid && flow < kGoBackNFlows;
    peer->receiving[names_flow ? flow : context.message_flow].send_becn();
  } else if (lowers_rate(header)) {
    COVER(context.events, bins::kCongestion, "prescanned_becn");
    ++context.counters.prescanned_marks;
    ++context.counters.becn_recv;
    path_.rate_to(peer->route.lid()).on_becn();
  }
}

bool Prescan::pass_entry() {
  if (seen_entries_ == 0) return false;
  --seen_entries_;
  return true;
}

bool Prescan::unmark(Header& header) {
  if (asks_for_becn(header)) header.set<bth::Fecn>(0);
  if (lowers_rate(header)) header.set<bth::Becn>(0);
  return opcode_of(header) != Opcode::kBecn;
}

}  // namespace hfisim::psm
