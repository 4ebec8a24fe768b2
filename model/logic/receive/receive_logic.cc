#include "hfisim/model/logic/receive/receive_logic.h"

#include "hfisim/model/logic/receive/packet_checks.h"

namespace hfisim {
namespace {

namespace ctrl = reg::ctxt_ctrl;

struct Register {
  enum Block { kUnmapped, kOptions, kKernel, kRcvArray, kUser };
  Block block = kUnmapped;
  std::uint32_t index = 0;  ///< the context, or the RcvArray entry
  std::uint32_t offset = 0;
};

Register register_at(std::uint32_t address) {
  if (address % reg::kBytes != 0) return {};
  if (address == reg::kRcvOptions) return {Register::kOptions};
  // An address below a block wraps round to one far above it.
  if (const std::uint32_t at = address - reg::kUserBase; at < reg::kContexts * reg::kUserStride) {
    return {Register::kUser, at / reg::kUserStride, at % reg::kUserStride};
  }
  if (const std::uint32_t at = address - reg::kKernelBase;
      at < reg::kContexts * reg::kKernelStride) {
    return {Register::kKernel, at / reg::kKernelStride, at % reg::kKernelStride};
  }
  if (const std::uint32_t at = address - reg::kRcvArrayBase;
      at < reg::kRcvArrayEntries * reg::kBytes) {
    return {Register::kRcvArray, at / reg::kBytes};
  }
  return {};
}

std::uint64_t data_errors(const Arrival& arrival) {
  return rx::link_errors(arrival) | rhf::KHdrLenErr::of(rx::is_short(arrival));
}

/// The fate of a packet whose header is due and finds no room.
std::variant<Delivery, Stall> overflow(const rx::Context& context, Delivery delivery) {
  if (context.queue.exists() && context.has<ctrl::DontDropRhqFull>()) return Stall{};
  delivery.events.header_overflow = true;
  return delivery;
}

void deliver_header(rx::Context& context, const Arrival& arrival, std::uint64_t flags,
                    Delivery& delivery) {
  flags |= rhf::PktLen::of(arrival.header.get<lrh::PktLen>()) | rhf::DcInfo::of(arrival.link.sc4);
  delivery.entry = context.queue.push(arrival.header, flags);
  if (context.has<ctrl::TailUpd>()) {
    delivery.tail = TailWrite{context.tail_address, context.queue.tail_dwords()};
  }
}

}  // namespace

std::uint64_t ReceiveLogic::read(std::uint32_t address) const {
  const auto [block, index, offset] = register_at(address);
  if (block == Register::kOptions) return options_;
  if (block == Register::kRcvArray) return rcv_array_.read(index);
  if (block == Register::kUnmapped || index >= contexts_.size()) return 0;
  const rx::Context& context = contexts_[index];
  return block == Register::kUser ? context.read_user(offset) : context.read_kernel(offset);
}

void ReceiveLogic::write(std::uint32_t address, std::uint64_t value) {
  const auto [block, index, offset] = register_at(address);
  if (block == Register::kOptions) {
    options_ = value & (reg::options::FecnRule::kMask | reg::options::EccErratum::kMask);
  } else if (block == Register::kRcvArray) {
    rcv_array_.write(index, value);
  } else if (block != Register::kUnmapped) {
    if (index >= contexts_.size()) contexts_.resize(index + 1);
    if (block == Register::kUser) {
      contexts_[index].write_user(offset, value);
    } else {
      contexts_[index].write_kernel(offset, value);
    }
  }
}

rx::Context* ReceiveLogic::enabled_context(std::uint32_t number) {
  return number < contexts_.size() && contexts_[number].has<ctrl::Enable>() ? &contexts_[number]
                                                                            : nullptr;
}

std::variant<Delivery, Stall> ReceiveLogic::receive(const Arrival& arrival) {
  const Header& header = arrival.header;
  if (!rx::is_kdeth(header)) return divert_to_kernel(arrival, rhf::kIb, 0);
  if (const auto error = rx::header_error(arrival)) {
    return divert_to_kernel(arrival, rhf::kError, *error);
  }
  rx::Context* context = enabled_context(header.get<bth::Context>());
  if (context == nullptr || !context->accepts_job_key(header.get<kdeth::JobKey>())) {
    return divert_to_kernel(arrival, rhf::kError, rhf::kContextErr);
  }

  const bool fecn_rule_matches = reg::options::FecnRule::get(options_) != 0 &&
                                 header.get<bth::Fecn>() != 0 && header.get<kdeth::Sh>() != 0;
  return header.get<kdeth::TidCtrl>() == tidinfo::kEager || fecn_rule_matches
             ? receive_eager(*context, arrival)
             : receive_expected(*context, arrival);
}

ReceiveLogic::Result ReceiveLogic::divert_to_kernel(const Arrival& arrival, rhf::Type type,
                                                    std::uint32_t error) {
  Delivery delivery{.context = 0};
  rx::Context* kernel = enabled_context(0);
  if (kernel == nullptr) return delivery;
  if (!kernel->queue.has_room()) return overflow(*kernel, delivery);
  deliver_header(*kernel, arrival,
                 rhf::RcvType::of(type) | rhf::RcvTypeErr::of(error) | rx::link_errors(arrival),
                 delivery);
  return delivery;
}

ReceiveLogic::Result ReceiveLogic::receive_eager(rx::Context& context, const Arrival& arrival) {
  Delivery delivery{.context = arrival.header.get<bth::Context>()};
  if (!context.queue.has_room()) return overflow(context, delivery);

  std::uint64_t flags = rhf::RcvType::of(rhf::kEager) | data_errors(arrival);
  if (const std::uint32_t length_bytes = rx::payload_bytes(arrival); length_bytes != 0) {
    using Placement = rx::EagerPlacement;
    const Placement placement = context.eager.place(length_bytes, context.control, rcv_array_);
    if (placement.outcome == Placement::kFull && context.has<ctrl::DontDropEgrFull>()) {
      return Stall{.for_eager_space = true};
    }
    context.eager.commit(placement);
    if (placement.outcome == Placement::kPlaced) {
      delivery.payload[0] = {placement.address, length_bytes};
      flags |= rhf::UseEgrBfr::kMask | rhf::EgrIndex::of(placement.at.index) |
               rhf::EgrOffset::of(placement.at.offset_units);
    } else {
      flags |= rhf::TidErr::kMask;
      delivery.events.tid_invalid = placement.outcome == Placement::kBadEntry;
      delivery.events.eager_full = !delivery.events.tid_invalid;
    }
  }
  delivery.events.fecn_diverted = arrival.header.get<kdeth::TidCtrl>() != tidinfo::kEager;
  deliver_header(context, arrival, flags, delivery);
  return delivery;
}

ReceiveLogic::Result ReceiveLogic::receive_expected(rx::Context& context, const Arrival& arrival) {
  const Header& header = arrival.header;
  const std::uint32_t length_bytes = rx::payload_bytes(arrival);
  const auto writes = rcv_array_.place_expected(context.expected_range, header, length_bytes);
  const rx::FlowVerdict flow = context.flows.judge(header, context.has<ctrl::TidFlowEnable>());

  const std::uint64_t errors = data_errors(arrival) | rhf::TidErr::of(!writes);
  const bool erratum_hides_error = reg::options::EccErratum::get(options_) != 0 &&
                                   errors == rhf::EccErr::kMask && flow.suppress_header &&
                                   length_bytes <= kdeth::kErratumPayloadBytes;
  const bool sound = errors == 0 || erratum_hides_error;
  const bool suppressed = sound && flow.suppress_header;
  const bool header_due = !suppressed && !flow.withhold_header;

  Delivery delivery{.context = header.get<bth::Context>(),
                    .events = {.sequence_mismatch = flow.error == rhf::kFlowSequenceError,
                               .generation_mismatch = flow.error == rhf::kFlowGenerationError}};
  if (header_due && !context.queue.has_room()) return overflow(context, delivery);

  // An unsound packet can set a sticky bit, but never advances the sequence.
  if (sound || flow.error != 0) context.flows.commit(header, flow);
  if (sound && flow.write_payload) delivery.payload = *writes;
  delivery.events.tid_invalid = !writes;
  delivery.events.header_suppressed = suppressed;
  if (header_due) {
    deliver_header(context, arrival,
                   rhf::RcvType::of(rhf::kExpected) | rhf::RcvTypeErr::of(flow.error) | errors,
                   delivery);
  }
  return delivery;
}

}  // namespace hfisim
