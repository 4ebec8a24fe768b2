#include "hfisim/rtl_bridge/lockstep/differences.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "hfisim/base/layout/decode.h"
#include "hfisim/base/layout/receive_registers.h"
#include "hfisim/base/layout/tid.h"
#include "hfisim/base/layout/tidflow.h"
#include "hfisim/model/logic/receive/packet_checks.h"

namespace hfisim {
namespace {

struct EventBit {
  const char* name;
  bool ReceiveEvents::* member;
};

/// In the order of retire_events_o.
constexpr std::array<EventBit, 7> kEventBits = {{
    {"header_overflow", &ReceiveEvents::header_overflow},
    {"sequence_mismatch", &ReceiveEvents::sequence_mismatch},
    {"generation_mismatch", &ReceiveEvents::generation_mismatch},
    {"eager_full", &ReceiveEvents::eager_full},
    {"tid_invalid", &ReceiveEvents::tid_invalid},
    {"header_suppressed", &ReceiveEvents::header_suppressed},
    {"fecn_diverted", &ReceiveEvents::fecn_diverted},
}};

struct RegisterName {
  std::uint32_t address;  ///< in context 0
  std::uint32_t stride;
  const char* name;
};

constexpr RegisterName kernel(reg::Kernel offset, const char* name) {
  return {reg::kernel(0, offset), reg::kKernelStride, name};
}
constexpr RegisterName user(reg::User offset, const char* name) {
  return {reg::user(0, offset), reg::kUserStride, name};
}
constexpr std::array kContextRegisters = {
    kernel(reg::kRcvCtxtCtrl, "RcvCtxtCtrl"),
    kernel(reg::kRcvEgrCtrl, "RcvEgrCtrl"),
    kernel(reg::kRcvTidCtrl, "RcvTidCtrl"),
    kernel(reg::kRcvKeyCtrl, "RcvKeyCtrl"),
    kernel(reg::kRcvHdrAddr, "RcvHdrAddr"),
    kernel(reg::kRcvHdrCnt, "RcvHdrCnt"),
    kernel(reg::kRcvHdrEntSize, "RcvHdrEntSize"),
    kernel(reg::kRcvHdrTailAddr, "RcvHdrTailAddr"),
    user(reg::kRcvHdrTail, "RcvHdrTail"),
    user(reg::kRcvHdrHead, "RcvHdrHead"),
    user(reg::kRcvEgrIndexTail, "RcvEgrIndexTail"),
    user(reg::kRcvEgrIndexHead, "RcvEgrIndexHead"),
    user(reg::kRcvEgrOffsetTail, "RcvEgrOffsetTail"),
};

/// Which of `count` registers, `stride` apart from `first`, is at the address.
std::optional<std::uint32_t> index_in(std::uint32_t address, std::uint32_t first,
                                      std::uint32_t stride, std::uint32_t count) {
  const std::uint32_t offset = address - first;
  if (offset % stride != 0 || offset / stride >= count) return std::nullopt;
  return offset / stride;
}

std::string register_name(std::uint32_t address) {
  if (address == reg::kRcvOptions) return "RcvOptions";
  if (const auto id = flow_at(address)) {
    return fmt::format("RcvTidFlowTable[{}] of context {}", id->flow, id->context);
  }
  if (const auto entry = index_in(address, reg::rcvarray(0), reg::kBytes, reg::kRcvArrayEntries)) {
    return fmt::format("RcvArray[{}]", *entry);
  }
  for (const auto& [first, stride, name] : kContextRegisters) {
    if (const auto context = index_in(address, first, stride, reg::kContexts)) {
      return fmt::format("{} of context {}", name, *context);
    }
  }
  return fmt::format("unmapped address {:#x}", address);
}

std::string number(std::string_view name, std::uint64_t rtl, std::uint64_t model) {
  return rtl == model ? "" : fmt::format("\n  {}: RTL {}, model {}", name, rtl, model);
}

std::string word(std::string_view name, std::uint64_t rtl, std::uint64_t model) {
  return rtl == model ? "" : fmt::format("\n  {}: RTL {:#x}, model {:#x}", name, rtl, model);
}

std::string fields(std::string_view prefix, const NamedValues& rtl, const NamedValues& model) {
  std::string text;
  for (std::size_t index = 0; index < rtl.size(); ++index) {
    text +=
        number(fmt::format("{}.{}", prefix, rtl[index].name), rtl[index].value, model[index].value);
  }
  return text;
}

std::string header_differences(const Header& rtl, const Header& model) {
  const auto [ours, theirs] = std::ranges::mismatch(rtl.bytes, model.bytes);
  if (ours == rtl.bytes.end()) return "";
  return word(fmt::format("entry_header_o, first in byte {}", ours - rtl.bytes.begin()), *ours,
              *theirs);
}

}  // namespace

PacketRetirement retirement_of(const Delivery& delivery) {
  PacketRetirement retirement{.context = delivery.context,
                              .has_entry = delivery.entry.has_value(),
                              .has_tail = delivery.tail.has_value()};
  for (const PayloadWrite& piece : delivery.payload) retirement.pieces += piece.length_bytes != 0;
  for (std::size_t bit = 0; bit < kEventBits.size(); ++bit) {
    retirement.events |= std::uint32_t{delivery.events.*kEventBits[bit].member} << bit;
  }
  return retirement;
}

ReceiveEvents events_of(const PacketRetirement& retirement) {
  ReceiveEvents events;
  for (std::size_t bit = 0; bit < kEventBits.size(); ++bit) {
    events.*kEventBits[bit].member = (retirement.events >> bit & 1) != 0;
  }
  return events;
}

std::optional<FlowId> flow_of(const Arrival& arrival) {
  const Header& header = arrival.header;
  if (!rx::is_kdeth(header) || header.get<kdeth::TidCtrl>() == tidinfo::kEager) return std::nullopt;
  return FlowId{header.get<bth::Context>(), header.get<bth::Flow>()};
}

std::optional<FlowId> flow_at(std::uint32_t address) {
  const std::uint32_t context = (address - reg::kUserBase) / reg::kUserStride;
  if (context >= reg::kContexts) return std::nullopt;
  const auto flow =
      index_in(address, reg::user(context, reg::tidflow(0)), reg::kBytes, tidflow::kFlows);
  if (!flow) return std::nullopt;
  return FlowId{context, *flow};
}

std::string describe(const Arrival& arrival) {
  const Header& header = arrival.header;
  if (!rx::is_kdeth(header)) return fmt::format("IB, {} bytes", arrival.link.received_bytes);
  std::string text = fmt::format("context {}, ", header.get<bth::Context>());
  if (const auto id = flow_of(arrival)) {
    text = fmt::format("expected, {}flow {}, generation {}, sequence {}, ", text, id->flow,
                       header.get<bth::Generation>(), header.get<bth::Sequence>());
  } else {
    text = fmt::format("eager, {}opcode {:#x}, ", text, header.get<bth::Opcode>());
  }
  const bool is_damaged = rx::header_error(arrival) || rx::link_errors(arrival) != 0;
  return fmt::format("{}{} bytes{}", text, rx::payload_bytes(arrival),
                     is_damaged ? ", damaged" : "");
}

std::string describe(const RegisterAccess& access) {
  const std::string name = register_name(access.address);
  return access.is_write ? fmt::format("write of {:#x} to {}", access.value, name)
                         : "read of " + name;
}

std::string differences(const PacketRetirement& rtl, const PacketRetirement& model) {
  std::string text = number("retire_context_o", rtl.context, model.context);
  for (std::size_t bit = 0; bit < kEventBits.size(); ++bit) {
    text += number(fmt::format("retire_events_o.{}", kEventBits[bit].name), rtl.events >> bit & 1,
                   model.events >> bit & 1);
  }
  return text + number("retire_pieces_o", rtl.pieces, model.pieces) +
         number("retire_entry_o", rtl.has_entry, model.has_entry) +
         number("retire_tail_o", rtl.has_tail, model.has_tail);
}

std::string differences(const PayloadWrite& rtl, const PayloadWrite& model) {
  return word("dma_address_o", rtl.address, model.address) +
         number("dma_bytes_o", rtl.length_bytes, model.length_bytes);
}

std::string differences(const QueueEntry& rtl, const QueueEntry& model) {
  return word("entry_rhf_address_o", rtl.rhf_address, model.rhf_address) +
         number("entry_has_header_o", rtl.header.has_value(), model.header.has_value()) +
         (rtl.header && model.header ? header_differences(*rtl.header, *model.header) : "") +
         fields("rhf", decode_rhf(rtl.rhf), decode_rhf(model.rhf)) +
         word("entry_rhf_o", rtl.rhf, model.rhf);
}

std::string differences(const TailWrite& rtl, const TailWrite& model) {
  return word("tail_address_o", rtl.address, model.address) +
         number("tail_dwords_o", rtl.tail_dwords, model.tail_dwords);
}

std::string differences(const RegisterAccess& access, std::uint64_t rtl, std::uint64_t model) {
  const bool is_tidflow = !access.is_write && flow_at(access.address);
  return (is_tidflow ? fields("tidflow", decode_tidflow(rtl), decode_tidflow(model)) : "") +
         word("rsp_data_o", rtl, model);
}

}  // namespace hfisim
