#include "hfisim/driver/kernel/receive_setup.h"

#include "hfisim/base/layout/receive_registers.h"
#include "hfisim/base/layout/tid.h"

namespace hfisim {
namespace {

/// Codes 2 and 4 stand for entries of 64 and 128 bytes.
constexpr std::uint32_t kEntryBytesPerCode = 32;

std::uint64_t range(std::uint32_t first_entry, std::uint32_t entries) {
  return reg::RangeBaseGroups::of(first_entry / rcvarray::kGroupEntries) |
         reg::RangeGroups::of(entries / rcvarray::kGroupEntries);
}

}  // namespace

void enable_receive(Chip& chip, std::uint32_t context, const ReceiveSetup& setup) {
  for (std::uint32_t buffer = 0; buffer < setup.eager_buffers; ++buffer) {
    chip.write(reg::rcvarray(setup.first_entry + buffer),
               rcvarray::entry(setup.eager_address + BusAddress{buffer} * setup.eager_buffer_bytes,
                               setup.eager_buffer_bytes));
  }
  const auto write = [&](reg::Kernel offset, std::uint64_t value) {
    chip.write(reg::kernel(context, offset), value);
  };
  write(reg::kRcvEgrCtrl, range(setup.first_entry, setup.eager_buffers));
  write(reg::kRcvTidCtrl, range(setup.first_entry + setup.eager_buffers, setup.expected_entries));
  write(reg::kRcvKeyCtrl,
        setup.job_key ? reg::JobKeyEnable::kMask | reg::JobKey::of(*setup.job_key) : 0);
  write(reg::kRcvHdrAddr, setup.header_queue);
  write(reg::kRcvHdrCnt, setup.header_queue_entries / reg::kHdrCountUnit);
  write(reg::kRcvHdrEntSize, setup.header_entry_bytes / kEntryBytesPerCode);
  write(reg::kRcvHdrTailAddr, setup.header_tail.value_or(0));

  namespace ctrl = reg::ctxt_ctrl;
  write(reg::kRcvCtxtCtrl, setup.control | ctrl::Enable::kMask |
                               ctrl::TailUpd::of(setup.header_tail.has_value()) |
                               ctrl::EgrBufSize::of(rcvarray::size_code(setup.eager_buffer_bytes)));
}

}  // namespace hfisim
