#include "hfisim/model/logic/receive/receive_monitor.h"

#include <algorithm>
#include <bit>

#include "hfisim/base/layout/receive_registers.h"
#include "hfisim/base/layout/tid.h"
#include "hfisim/model/logic/hfi_bins.h"
#include "hfisim/model/logic/receive/packet_checks.h"

namespace hfisim {
namespace {

enum class Row { kUnchecked, kWrongGeneration, kInSequence, kFirstMismatch, kStuck };

/// PSM's opcodes follow the first of a user's. The last label takes any other.
std::uint32_t opcode_label(const Header& header) {
  return std::min(header.get<bth::Opcode>() - bth::kFirstUserOpcode - 1,
                  CoverLabel<bins::kQueueFull>::kCount - 1);
}

bool is_parked(std::uint64_t flow) { return tidflow::GenVal::get(flow) == tidflow::GenVal::kMax; }

}  // namespace

void ReceiveMonitor::packet_stalled(bool for_eager_space) const {
  COVER(events_, bins::kCorner, {{for_eager_space, "eager_stall"}, "header_stall"});
}

void ReceiveMonitor::follow(const RegisterAccess& access) {
  const std::uint32_t kernel = (access.address - reg::kKernelBase) / reg::kKernelStride;
  if (kernel < reg::kContexts && access.is_write &&
      access.address == reg::kernel(kernel, reg::kRcvCtxtCtrl)) {
    if (kernel >= contexts_.size()) contexts_.resize(kernel + 1);
    Context& context = contexts_[kernel];
    // Enabling restarts the queue and the ring, which is no wrap.
    if (reg::ctxt_ctrl::Enable::get(context.control) == 0) context = {.flows = context.flows};
    context.control = access.value;
  }

  const std::uint32_t user = (access.address - reg::kUserBase) / reg::kUserStride;
  if (user >= contexts_.size() || access.address % reg::kBytes != 0) return;
  Context& context = contexts_[user];
  const std::uint32_t offset = access.address % reg::kUserStride;
  if (access.is_write && offset == reg::kRcvHdrHead) context.queue_is_full = false;
  if (access.is_write && offset == reg::kRcvEgrIndexHead) context.ring_is_full = false;
  const std::uint32_t flow = (offset - reg::kRcvTidFlowTable) / reg::kBytes;
  if (flow < tidflow::kFlows) follow_tidflow(context.flows[flow], access);
}

void ReceiveMonitor::follow_tidflow(Flow& flow, const RegisterAccess& access) const {
  using namespace tidflow;
  if (!access.is_write) {
    flow.was_read = true;
    flow.was_raced = false;
    return;
  }
  if (FlowValid::get(flow.written) != 0 && !is_parked(flow.written)) {
    COVER(events_, bins::kTidflowWrite,
          {{is_parked(access.value), "park"},
           {GenVal::get(access.value) == GenVal::get(flow.written), "same_generation"},
           "new_generation"},
          flow.is_stuck, flow.was_raced);
  }
  flow = {.written = access.value,
          .is_stuck = flow.is_stuck && SeqMismatch::get(access.value) == 0};
}

void ReceiveMonitor::sample(const Arrival& arrival, const Delivery& delivery) {
  if (delivery.context >= contexts_.size()) return;
  Context& context = contexts_[delivery.context];
  const Header& header = arrival.header;
  const ReceiveEvents& events = delivery.events;
  if (events.header_overflow) {
    COVER(events_, bins::kQueueFull, opcode_label(header));
    context.queue_is_full = true;
  }
  if (delivery.entry) sample_entry(context, delivery);

  const std::uint64_t type = delivery.entry ? rhf::RcvType::get(delivery.entry->rhf) : rhf::kIb;
  // With no RHF, the type has to be told from the header. An overflow hides whether the FECN rule
  // took the packet, unless a flow error shows that it did not.
  const bool may_be_diverted = events.header_overflow && header.get<bth::Fecn>() != 0 &&
                               header.get<kdeth::Sh>() != 0 && !events.sequence_mismatch &&
                               !events.generation_mismatch;
  const bool is_expected = delivery.entry ? type == rhf::kExpected
                                          : delivery.context != 0 && !may_be_diverted &&
                                                header.get<kdeth::TidCtrl>() != tidinfo::kEager;
  if (is_expected) {
    sample_expected(context, arrival, delivery);
  } else if (type == rhf::kEager) {
    sample_eager(context, delivery);
  } else {
    return;
  }
  const CoverLabel<bins::kMark, 1> marked{
      {is_expected, "expected"}, {events.fecn_diverted, "diverted"}, "eager"};
  if (header.get<bth::Fecn>() != 0) COVER(events_, bins::kMark, "fecn", marked);
  if (header.get<bth::Becn>() != 0) COVER(events_, bins::kMark, "becn", marked);
}

void ReceiveMonitor::sample_entry(Context& context, const Delivery& delivery) {
  const QueueEntry& entry = *delivery.entry;
  sample_flags(entry.rhf, delivery.events.fecn_diverted);
  if (delivery.context == 0) return;

  COVER(events_, bins::kQueueEntry, rhf::HdrqOffset::get(entry.rhf) != 0,
        delivery.tail.has_value());
  const auto rcv_seq = static_cast<std::uint32_t>(rhf::RcvSeq::get(entry.rhf));
  if (rcv_seq < context.last_rcv_seq) COVER(events_, bins::kWrap, "rcv_seq");
  if (entry.rhf_address < context.last_rhf_address) COVER(events_, bins::kWrap, "header_queue");
  context.last_rcv_seq = rcv_seq;
  context.last_rhf_address = entry.rhf_address;
}

void ReceiveMonitor::sample_flags(std::uint64_t flags, bool is_diverted) const {
  using namespace rhf;
  const std::uint64_t kind = RcvType::get(flags);
  const CoverLabel<bins::kRhf, 1> type{{kind == kExpected, "expected"},
                                       {kind == kEager && is_diverted, "diverted"},
                                       {kind == kEager, "eager"},
                                       {kind == kIb, "ib"},
                                       {kind == kError, "error"}};
  std::uint64_t code = RcvTypeErr::get(flags);
  if (kind == kError) {
    if (code >= kOpCodeErr && code <= kKHdrTidErr) {
      COVER(events_, bins::kHeaderError, code - kOpCodeErr);
    }
    code = 0;
  }
  if (code == 0 && (flags & (kDataErrors | TidErr::kMask)) == 0) {
    COVER(events_, bins::kRhf, "clean", type);
    return;
  }
  if (IcrcErr::get(flags) != 0) COVER(events_, bins::kRhf, "icrc", type);
  if (LenErr::get(flags) != 0) COVER(events_, bins::kRhf, "len", type);
  if (KHdrLenErr::get(flags) != 0) COVER(events_, bins::kRhf, "khdr_len", type);
  if (DcErr::get(flags) != 0) COVER(events_, bins::kRhf, "dc", type);
  if (DcUncErr::get(flags) != 0) COVER(events_, bins::kRhf, "dc_unc", type);
  if (EccErr::get(flags) != 0) COVER(events_, bins::kRhf, "ecc", type);
  if (TidErr::get(flags) != 0) COVER(events_, bins::kRhf, "tid", type);
  if ((code & kFlowSequenceError) != 0) COVER(events_, bins::kRhf, "sequence", type);
  if ((code & kFlowGenerationError) != 0) COVER(events_, bins::kRhf, "generation", type);
  // A short header always has a length error too, so that pair counts as one.
  if (std::popcount(flags & kDataErrors & ~KHdrLenErr::kMask) > 1) {
    COVER(events_, bins::kCorner, "several_data_errors");
  }
}

void ReceiveMonitor::sample_eager(Context& context, const Delivery& delivery) const {
  const std::uint64_t flags = delivery.entry->rhf;
  const ReceiveEvents& events = delivery.events;
  const bool is_placed = rhf::UseEgrBfr::get(flags) != 0;
  COVER(events_, bins::kEager,
        {{events.eager_full, "ring_full"},
         {events.tid_invalid, "entry_invalid"},
         {!is_placed, "no_payload"},
         {rhf::EgrOffset::get(flags) == 0, "buffer_start"},
         "packed"},
        events.fecn_diverted);
  if (is_placed) {
    const std::uint64_t index = rhf::EgrIndex::get(flags);
    if (index < context.last_eager_index) COVER(events_, bins::kWrap, "eager_ring");
    context.last_eager_index = index;
  } else if (context.ring_is_full && rhf::TidErr::get(flags) == 0) {
    COVER(events_, bins::kCorner, "no_payload_past_full_ring");
  }
  context.ring_is_full |= events.eager_full;
}

void ReceiveMonitor::sample_expected(Context& context, const Arrival& arrival,
                                     const Delivery& delivery) const {
  const Header& header = arrival.header;
  const ReceiveEvents& events = delivery.events;
  Flow& flow = context.flows[header.get<bth::Flow>()];
  const bool is_checked = reg::ctxt_ctrl::TidFlowEnable::get(context.control) != 0 &&
                          tidflow::FlowValid::get(flow.written) != 0;
  Row row = is_checked ? Row::kInSequence : Row::kUnchecked;
  if (events.generation_mismatch) row = Row::kWrongGeneration;
  if (events.sequence_mismatch) row = flow.is_stuck ? Row::kStuck : Row::kFirstMismatch;

  COVER(events_, bins::kTidflow, row,
        {{header.get<kdeth::Sh>() == 0, "no_sh"},
         {tidflow::HdrSuppEnabled::get(flow.written) != 0, "sh"},
         "sh_ignored"},
        {{delivery.entry.has_value(), "delivered"},
         {events.header_suppressed, "suppressed"},
         {events.header_overflow, "overflowed"},
         "withheld"});
  if (events.header_overflow) return;
  flow.is_stuck |= events.sequence_mismatch;
  flow.was_raced |= flow.was_read;

  const bool is_written = delivery.payload[0].length_bytes != 0;
  const bool is_damaged = rx::link_errors(arrival) != 0 || rx::is_short(arrival);
  const bool is_hidden = arrival.link.ecc_error && events.header_suppressed;
  if (is_hidden) COVER(events_, bins::kCorner, "ecc_hidden");
  if (is_damaged && !is_hidden) COVER(events_, bins::kUnsound, row, "data_error", is_written);
  if (events.tid_invalid) COVER(events_, bins::kUnsound, row, "tid_error", is_written);
  if (!is_written) return;

  const std::uint32_t control = header.get<kdeth::TidCtrl>();
  COVER(events_, bins::kTid,
        {{control == tidinfo::kEven, "even"}, {control == tidinfo::kOdd, "odd"}, "pair"},
        header.get<kdeth::Om>(), delivery.payload[1].length_bytes != 0);
  if (row != Row::kInSequence) return;
  if (header.get<bth::Sequence>() == tidflow::Sequence::kMax) {
    COVER(events_, bins::kWrap, "tidflow_sequence");
  }
  if (header.get<bth::Flow>() == tidflow::kFlows - 1) COVER(events_, bins::kCorner, "last_tidflow");
  if (events.header_suppressed && context.queue_is_full) {
    COVER(events_, bins::kCorner, "suppressed_past_full_queue");
  }
}

}  // namespace hfisim
