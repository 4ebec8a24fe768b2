#include "hfisim/host/psm/receive_flow.h"

#include <utility>

#include "hfisim/host/psm/bins.h"

namespace hfisim::psm {
namespace {

constexpr std::uint32_t kGapPerBecn = 16;

constexpr EventKind kGap{"gap",
                         "sees a gap on flow {1} from node {0}, PSN {3} instead of {2}: NAK"};
constexpr EventKind kProbeFindsLoss{
    "err_chk_nak", "learns from node {0}'s ERR_CHK that PSN {2} of flow {1} never came: NAK"};
constexpr EventKind kEagerOverflow{
    "eager_overflow",
    "has no eager buffer for PSN {3} on flow {1} from node {0}: NAK from PSN {2}, with BECN"};

CoverLabel<bins::kOutOfTurn> label_of(Opcode opcode) {
  return {{opcode == Opcode::kTiny, "tiny"},   {opcode == Opcode::kShort, "short"},
          {opcode == Opcode::kEager, "eager"}, {opcode == Opcode::kLongRts, "rts"},
          {opcode == Opcode::kLongCts, "cts"}, {opcode == Opcode::kLongData, "long_data"},
          {is_active(opcode), "active"},       "completion"};
}

}  // namespace

ReceiveFlow::ReceiveFlow(SendPath& path, const Route& route, FlowId flow)
    : context_(path.context),
      transmitter_(path.transmitter),
      route_(route),
      flow_(flow),
      expected_(context_.config.initial_psn, context_.psn_mask) {}

bool ReceiveFlow::is_expected(const Header& header) {
  const bool cca = context_.config.cca.enabled;
  if (cca && header.get<bth::Fecn>() != 0 && gap_count_ % kGapPerBecn == 0) {  // CCA-3
    COVER(context_.events, bins::kCongestion, "fecn_on_flow");
    ++gap_count_;
    owe_becn();
  }
  const std::int64_t ahead = expected_.distance_to(header.get<bth::Psn>());
  COVER(
      context_.events, bins::kSequence, flow_,
      {{ahead == 0, "expected"}, {ahead < 0, "duplicate"}, {nak_sent_, "later_gap"}, "first_gap"});
  if (ahead != 0) COVER(context_.events, bins::kOutOfTurn, label_of(opcode_of(header)), ahead < 0);
  if (ahead < 0) {
    ++context_.counters.duplicate_packets;
  } else if (ahead > 0 && !nak_sent_) {
    gap_count_ = 0;
    owe_nak(kGap, header.get<bth::Psn>());
  } else if (ahead > 0 && cca) {  // CCA-4
    gap_count_ = static_cast<std::uint32_t>(ahead);
    if (gap_count_ > ack_interval(context_.config.flow_credits)) {
      COVER(context_.events, bins::kCongestion, "long_gap");
      send_becn();
    }
  }
  return ahead == 0;
}

void ReceiveFlow::on_accepted(const Header& header) {
  ++context_.advances;
  nak_sent_ = false;
  gap_count_ = 0;
  if (header.get<bth::AckRequest>() != 0 ||
      (owes_becn_ && opcode_of(header) != Opcode::kExpTidCompletion)) {
    owe(Opcode::kAck);
  }
}

void ReceiveFlow::on_probe(const Header& header) {
  const std::int64_t ahead = expected_.distance_to(header.get<bth::Psn>());
  COVER(context_.events, bins::kProbe, flow_,
        {{ahead < 0, "ack"},
         {ahead > ack_interval(context_.config.flow_credits), "nak_with_becn"},
         {nak_sent_, "nak_again"},
         "nak"});
  if (ahead >= 0) {
    ++heard_;
    owes_becn_ |= ahead > ack_interval(context_.config.flow_credits);
    owe_nak(kProbeFindsLoss, header.get<bth::Psn>());
    return;
  }
  // A NAK that is owed acknowledges just as much.
  if (!owed_) owed_ = Opcode::kAck;
  transmitter_.send_control(*this);
}

void ReceiveFlow::on_eager_overflow(const Header& header) {
  ++heard_;
  const bool is_old = expected_.distance_to(header.get<bth::Psn>()) < 0;
  COVER(context_.events, bins::kEagerFullNak, flow_,
        {{is_old, "duplicate"}, {nak_sent_, "nak_already_sent"}, "nak"});
  if (nak_sent_ || is_old) return;
  gap_count_ = 0;
  owe_becn();
  owe_nak(kEagerOverflow, header.get<bth::Psn>());
}

void ReceiveFlow::send_becn() {
  owe_becn();
  transmitter_.send_control(becn_notice_);
}

void ReceiveFlow::owe_becn() {
  ++context_.counters.congestion_pkts;
  owes_becn_ = true;
}

// GBN-13.
void ReceiveFlow::owe(Opcode answer) {
  owed_ = answer;
  if (context_.config.coalesce_acks) {
    transmitter_.defer_control(*this);
  } else {
    transmitter_.send_control(*this);
  }
}

void ReceiveFlow::owe_nak(const EventKind& reason, std::uint32_t seen_psn) {
  context_.events.record(reason, {route_.id(), flow_, expected(), seen_psn});
  nak_sent_ = true;
  owe(Opcode::kNak);
}

Wait ReceiveFlow::transmit() {
  Header answer = route_.header(*owed_, flow_);
  answer.set<field::Ack>(expected()).set<bth::Becn>(owes_becn_);
  if (!transmitter_.send_control_packet(answer)) return Wait::kControl;
  if (owed_ == Opcode::kNak) ++context_.counters.nak_send;
  owed_.reset();
  if (std::exchange(owes_becn_, false)) ++context_.counters.becn_send;
  return Wait::kNothing;
}

Wait ReceiveFlow::BecnNotice::transmit() {
  Header notice = flow.route_.header(Opcode::kBecn, flow.flow_);
  notice.set<bth::Becn>(1).set<field::GapSize>(flow.gap_count_);
  if (!flow.transmitter_.send_control_packet(notice)) return Wait::kControl;
  flow.owes_becn_ = false;
  ++flow.context_.counters.becn_send;
  return Wait::kNothing;
}

void ReceiveFlow::reset() {
  expected_ = {context_.config.initial_psn, context_.psn_mask};
  nak_sent_ = owes_becn_ = false;
  gap_count_ = 0;
  owed_.reset();
  stop_waiting_to_transmit();
  becn_notice_.stop_waiting_to_transmit();
}

}  // namespace hfisim::psm
