#include "hfisim/model/logic/receive/receive_context.h"

#include <optional>

#include "hfisim/model/logic/receive/bus_address.h"

namespace hfisim::rx {
namespace {

namespace ctrl = reg::ctxt_ctrl;

constexpr std::uint64_t kControlBits = ctrl::Enable::kMask | ctrl::OnePacketPerEgrBuffer::kMask |
                                       ctrl::DontDropEgrFull::kMask | ctrl::DontDropRhqFull::kMask |
                                       ctrl::TidFlowEnable::kMask | ctrl::IntrAvail::kMask |
                                       ctrl::TailUpd::kMask | ctrl::EgrBufSize::kMask;

std::optional<std::uint32_t> flow_at(std::uint32_t offset) {
  if (offset < reg::tidflow(0) || offset >= reg::tidflow(tidflow::kFlows)) return std::nullopt;
  return (offset - reg::tidflow(0)) / reg::kBytes;
}

}  // namespace

std::uint64_t Context::read_kernel(std::uint32_t offset) const {
  switch (offset) {
    case reg::kRcvCtxtCtrl:
      return control;
    case reg::kRcvEgrCtrl:
      return eager.range().value();
    case reg::kRcvTidCtrl:
      return expected_range.value();
    case reg::kRcvKeyCtrl:
      return key_control;
    case reg::kRcvHdrAddr:
      return queue.address();
    case reg::kRcvHdrCnt:
      return queue.count_register();
    case reg::kRcvHdrEntSize:
      return queue.entry_size_register();
    case reg::kRcvHdrTailAddr:
      return tail_address;
    default:
      return 0;
  }
}

void Context::write_kernel(std::uint32_t offset, std::uint64_t value) {
  switch (offset) {
    case reg::kRcvCtxtCtrl:
      if (!has<ctrl::Enable>() && ctrl::Enable::get(value) != 0) {
        queue.restart();
        eager.restart();
      }
      control = value & kControlBits;
      break;
    case reg::kRcvEgrCtrl:
      eager.write_range(value);
      break;
    case reg::kRcvTidCtrl:
      expected_range = EntryRange{value};
      break;
    case reg::kRcvKeyCtrl:
      key_control = value & (reg::JobKey::kMask | reg::JobKeyEnable::kMask);
      break;
    case reg::kRcvHdrAddr:
      queue.write_address(value);
      break;
    case reg::kRcvHdrCnt:
      queue.write_count(value);
      break;
    case reg::kRcvHdrEntSize:
      queue.write_entry_size(value);
      break;
    case reg::kRcvHdrTailAddr:
      tail_address = word_address(value);
      break;
    default:
      break;
  }
}

std::uint64_t Context::read_user(std::uint32_t offset) const {
  switch (offset) {
    case reg::kRcvHdrTail:
      return queue.tail_dwords();
    case reg::kRcvHdrHead:
      return queue.head_register();
    case reg::kRcvEgrIndexTail:
      return eager.tail().index;
    case reg::kRcvEgrIndexHead:
      return eager.head();
    case reg::kRcvEgrOffsetTail:
      return eager.tail().offset_units;
    default:
      const auto flow = flow_at(offset);
      return flow ? flows.read(*flow) : 0;
  }
}

void Context::write_user(std::uint32_t offset, std::uint64_t value) {
  if (offset == reg::kRcvHdrHead) {
    queue.write_head(value);
  } else if (offset == reg::kRcvEgrIndexHead) {
    eager.write_head(value);
  } else if (const auto flow = flow_at(offset)) {
    flows.write(*flow, value);
  }
}

}  // namespace hfisim::rx
