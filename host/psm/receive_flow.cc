#include "hfisim/host/psm/receive_flow.h"

namespace hfisim::psm {
namespace {

constexpr EventKind kGap{"gap",
                         "sees a gap on flow {1} from node {0}, PSN {3} instead of {2}: NAK"};
constexpr EventKind kProbeFindsLoss{
    "err_chk_nak", "learns from node {0}'s ERR_CHK that PSN {2} of flow {1} never came: NAK"};
constexpr EventKind kEagerOverflow{
    "eager_overflow",
    "has no eager buffer for PSN {3} on flow {1} from node {0}: NAK from PSN {2}, with BECN"};

}  // namespace

ReceiveFlow::ReceiveFlow(SendPath& path, const Route& route, FlowId flow)
    : context_(path.context),
      transmitter_(path.transmitter),
      route_(route),
      flow_(flow),
      expected_(context_.config.initial_psn, context_.psn_mask) {}

bool ReceiveFlow::is_expected(const Header& header) {
  const std::int64_t ahead = expected_.distance_to(header.get<bth::Psn>());
  if (ahead < 0) ++context_.counters.duplicate_packets;
  if (ahead > 0 && !nak_sent_) owe_nak(kGap, header.get<bth::Psn>());
  return ahead == 0;
}

void ReceiveFlow::on_accepted(const Header& header) {
  ++context_.advances;
  nak_sent_ = false;
  if (header.get<bth::AckRequest>() == 0) return;
  owed_ = Opcode::kAck;
  transmitter_.defer_control(*this);
}

void ReceiveFlow::on_probe(const Header& header) {
  const std::int64_t ahead = expected_.distance_to(header.get<bth::Psn>());
  if (ahead >= 0) {
    ++heard_;
    owes_becn_ |= ahead > context_.config.ack_interval();
    owe_nak(kProbeFindsLoss, header.get<bth::Psn>());
    return;
  }
  // A NAK that is owed acknowledges just as much.
  if (!owed_) owed_ = Opcode::kAck;
  transmitter_.send_control(*this);
}

void ReceiveFlow::on_eager_overflow(const Header& header) {
  ++heard_;
  if (nak_sent_ || expected_.distance_to(header.get<bth::Psn>()) < 0) return;
  ++context_.counters.congestion_pkts;
  owes_becn_ = true;
  owe_nak(kEagerOverflow, header.get<bth::Psn>());
}

void ReceiveFlow::owe_nak(const EventKind& reason, std::uint32_t seen_psn) {
  context_.events.record(reason, {route_.id(), flow_, expected(), seen_psn});
  nak_sent_ = true;
  owed_ = Opcode::kNak;
  transmitter_.defer_control(*this);
}

Wait ReceiveFlow::transmit() {
  Header answer = route_.header(*owed_, flow_);
  answer.set<field::Ack>(expected()).set<bth::Becn>(owes_becn_);
  if (!transmitter_.send_pio(answer)) return Wait::kControl;
  if (owed_ == Opcode::kNak) ++context_.counters.nak_send;
  owed_.reset();
  owes_becn_ = false;
  return Wait::kNothing;
}

void ReceiveFlow::reset() {
  expected_ = {context_.config.initial_psn, context_.psn_mask};
  nak_sent_ = owes_becn_ = false;
  owed_.reset();
  stop_waiting_to_transmit();
}

}  // namespace hfisim::psm
