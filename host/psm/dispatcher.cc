#include "hfisim/host/psm/dispatcher.h"

#include <utility>

#include "hfisim/base/layout/rhf.h"
#include "hfisim/base/layout/tid.h"
#include "hfisim/host/psm/bins.h"

namespace hfisim::psm {
namespace {

constexpr EventKind kBadChecksum{
    "checksum_error", "drops a packet with opcode {0:#x} from LID {1}, whose checksum is wrong"};

bool is_exptid(const Header& header) {
  return opcode_of(header) == Opcode::kExpTid && header.get<kdeth::TidCtrl>() != tidinfo::kEager;
}

/// The whole payload is in an eager buffer.
bool is_whole_eager(const ReceivedPacket& packet) {
  return rhf::RcvType::get(packet.rhf) == rhf::kEager &&
         packet.payload.size() == lrh::payload_bytes(rhf::PktLen::get(packet.rhf));
}

CoverLabel<bins::kRhfRow> row_of(std::uint64_t flags) {
  const bool is_expected = rhf::RcvType::get(flags) == rhf::kExpected;
  const std::uint64_t flow_error = is_expected ? rhf::RcvTypeErr::get(flags) : 0;
  const bool tid_error = rhf::TidErr::get(flags) != 0;
  return {{tid_error && !is_expected, "eager_tid"},
          {flow_error == rhf::kFlowGenerationError, "generation"},
          {tid_error, "expected_tid"},
          {flow_error == rhf::kFlowSequenceError, "sequence"},
          "other"};
}

CoverLabel<bins::kEagerFull> label_of(Opcode opcode) {
  return {{opcode == Opcode::kShort, "short"},        {opcode == Opcode::kEager, "eager"},
          {opcode == Opcode::kLongRts, "rts"},        {opcode == Opcode::kLongCts, "cts"},
          {opcode == Opcode::kLongData, "long_data"}, {opcode == Opcode::kExpTid, "exptid"},
          {is_connection(opcode), "connection"},      {is_active(opcode), "active"}};
}

}  // namespace

Dispatcher::Dispatcher(SendPath& path, PeerTable& peers, Sender& sender, Receiver& receiver,
                       ExpectedReceiver& expected, ActiveReceiver& active)
    : path_(path),
      counters_(path.context.counters),
      peers_(peers),
      sender_(sender),
      receiver_(receiver),
      expected_(expected),
      active_(active),
      prescan_(path, peers),
      strays_(path.context),
      tid_errors_(path.context) {}

void Dispatcher::on_entry(const ReceivedPacket& packet) {
  const bool was_prescanned = prescan_.pass_entry();
  if (!packet.payload.empty()) ring_is_full_ = false;
  if (rhf::Errors::get(packet.rhf) != 0) {
    on_error(packet);
  } else if (packet.header.get<field::HasChecksum>() == 0 || is_exptid(packet.header)) {
    on_checked(packet, was_prescanned);
  } else if (const std::optional<ReceivedPacket> checked = strip_checksum(packet)) {
    on_checked(*checked, was_prescanned);
  } else {
    ++counters_.checksum_errors;
    COVER(path_.context.events, bins::kDrop, "checksum");
    path_.context.events.record(kBadChecksum,
                                {packet.header.get<bth::Opcode>(), packet.header.get<lrh::Slid>()});
  }
}

// RHF-2, with RHF-8.
void Dispatcher::on_error(const ReceivedPacket& packet) {
  count_error_flags(packet.rhf);
  const std::uint32_t type = rhf::RcvType::get(packet.rhf);
  const bool tid_error = rhf::TidErr::get(packet.rhf) != 0;
  const bool data_error = (packet.rhf & rhf::kDataErrors) != 0;
  COVER(path_.context.events, bins::kRhfRow, row_of(packet.rhf), data_error);

  if (type == rhf::kEager && tid_error) {
    ++counters_.hdr_overflow;
    if (!std::exchange(ring_is_full_, true)) ++counters_.egr_overflow;
    if (!data_error) on_eager_overflow(packet.header);
    return;
  }
  if (type != rhf::kExpected || !is_exptid(packet.header)) return;

  if ((rhf::RcvTypeErr::get(packet.rhf) & rhf::kFlowGenerationError) != 0) {
    expected_.on_generation_error(packet.header);
  } else if ((packet.rhf & rhf::Errors::kMask) == rhf::RcvTypeErr::of(rhf::kFlowSequenceError)) {
    on_sequence_error(packet);
  } else if (tid_error) {
    tid_errors_.note(packet.header);
  } else if (data_error && rhf::KHdrLenErr::get(packet.rhf) == 0) {
    expected_.on_payload_lost(nullptr, packet.header);
  }
}

void Dispatcher::count_error_flags(std::uint64_t flags) {
  counters_.num_icrc_err += rhf::IcrcErr::get(flags);
  counters_.num_ecc_err += rhf::EccErr::get(flags);
  counters_.num_len_err += rhf::LenErr::get(flags);
  counters_.num_tid_err += rhf::TidErr::get(flags);
  counters_.num_dc_err += rhf::DcErr::get(flags);
  counters_.num_dcunc_err += rhf::DcUncErr::get(flags);
  counters_.num_khdrlen_err += rhf::KHdrLenErr::get(flags);
}

// RHF-3.
void Dispatcher::on_eager_overflow(const Header& header) {
  COVER(path_.context.events, bins::kEagerFull, label_of(opcode_of(header)));
  Peer* peer = peers_.sender_of(header);
  if (peer == nullptr) return;
  const std::uint32_t flow = header.get<bth::Flow>();
  if (is_exptid(header)) {
    expected_.on_payload_lost(peer, header);
  } else if (is_sequenced(opcode_of(header)) && flow < kGoBackNFlows) {
    peer->receiving[flow].on_eager_overflow(header);
    peer->sending[flow].on_piggybacked_ack(header.get<field::Ack>());
  }
}

// The payload is in place. The window decides whether a packet before it is really missing.
void Dispatcher::on_sequence_error(const ReceivedPacket& packet) {
  if (const Peer* peer = sender_of(packet.header)) {
    expected_.on_packet(*peer, packet, Placement::kOutOfSequence);
  }
}

void Dispatcher::on_checked(const ReceivedPacket& packet, bool was_prescanned) {
  if (!was_prescanned) return on_intact(packet);
  ReceivedPacket unmarked = packet;
  if (Prescan::unmark(unmarked.header)) on_intact(unmarked);
}

void Dispatcher::on_intact(const ReceivedPacket& packet) {
  const Header& header = packet.header;
  const Opcode opcode = opcode_of(header);
  const bool eager = is_whole_eager(packet);
  if (header.get<lrh::Slid>() == 0) ++counters_.lid_zero_errs;
  if (is_connection(opcode) && eager) {
    if (!peers_.on_connection_packet(opcode, packet.payload)) strays_.note(header);
    return;
  }
  Peer* peer = sender_of(header);
  if (peer == nullptr) return;

  if (!is_known(opcode)) {
    ++counters_.unknown_packets;
    COVER(path_.context.events, bins::kDrop, "unknown_opcode");
  } else if (is_exptid(header) && (eager || rhf::RcvType::get(packet.rhf) == rhf::kExpected)) {
    expected_.on_packet(*peer, packet, eager ? Placement::kDiverted : Placement::kInSequence);
  } else if (!eager || opcode == Opcode::kExpTid) {
    ++counters_.malformed_packets;
  } else if (is_sequenced(opcode)) {
    on_sequenced(*peer, packet);
  } else {
    on_control(*peer, header);
  }
}

void Dispatcher::on_sequenced(Peer& peer, const ReceivedPacket& packet) {
  const std::uint32_t flow = packet.header.get<bth::Flow>();
  if (flow >= kGoBackNFlows) {
    ++counters_.malformed_packets;
    return;
  }
  peer.sending[flow].on_piggybacked_ack(packet.header.get<field::Ack>());
  peer.receiving[flow].on_packet(packet.header, [&] {
    const Verdict verdict = deliver(peer, packet);
    if (verdict == Verdict::kMalformed) ++counters_.malformed_packets;
    if (verdict == Verdict::kNoRoom) ++counters_.refused_packets;
    COVER(path_.context.events, bins::kDrop, {{verdict == Verdict::kMalformed, "malformed"}});
    return verdict == Verdict::kAccepted;
  });
}

Verdict Dispatcher::deliver(Peer& peer, const ReceivedPacket& packet) {
  const Opcode opcode = opcode_of(packet.header);
  if (is_tagged(opcode)) return receiver_.on_message(peer, packet);
  if (opcode == Opcode::kLongCts) return sender_.on_cts(peer, packet);
  if (opcode == Opcode::kLongData) return receiver_.on_long_data(peer, packet);
  if (is_active(opcode)) return active_.on_packet(peer, packet);
  sender_.on_completion(peer, packet.header);
  return Verdict::kAccepted;
}

void Dispatcher::on_control(Peer& peer, const Header& header) {
  const Opcode opcode = opcode_of(header);
  const std::uint32_t flow = header.get<bth::Flow>();
  const bool is_probe = opcode == Opcode::kErrChk || opcode == Opcode::kErrChkGen;
  const bool becn = path_.context.config.cca.enabled && !is_probe &&  // CCA-1, WK-24
                    (opcode == Opcode::kBecn || header.get<bth::Becn>() != 0);
  if (becn) ++counters_.becn_recv;
  if (opcode == Opcode::kBecn) {
    if (becn) path_.rate_to(peer.route.lid()).on_becn();
  } else if (opcode == Opcode::kErrChkGen) {
    ++counters_.err_chk_recv;
    ++counters_.err_chk_gen_recv;
    expected_.on_probe(peer, header);
  } else if (opcode == Opcode::kErrChk) {
    if (flow >= kGoBackNFlows) {
      ++counters_.malformed_packets;
      return;
    }
    ++counters_.err_chk_recv;
    peer.receiving[flow].on_probe(header);
  } else if (flow >= kGoBackNFlows) {
    sender_.on_tidflow_answer(peer, header, becn);
  } else if (opcode == Opcode::kAck) {
    peer.sending[flow].on_ack(header.get<field::Ack>(), becn);
  } else {
    peer.sending[flow].on_nak(header.get<field::Ack>(), 0, becn);
  }
}

Peer* Dispatcher::sender_of(const Header& header) {
  Peer* peer = peers_.sender_of(header);
  if (peer != nullptr) {
    ++peer->packets_heard;
  } else {
    COVER(path_.context.events, bins::kDrop, "stray");
    strays_.note(header);
  }
  return peer;
}

}  // namespace hfisim::psm
