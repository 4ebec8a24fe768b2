#include "hfisim/driver/kernel/error_context.h"

#include "hfisim/base/layout/receive_registers.h"
#include "hfisim/base/layout/rhf.h"
#include "hfisim/driver/kernel/hfi_config.h"
#include "hfisim/driver/kernel/receive_setup.h"

namespace hfisim {
namespace {

constexpr std::uint32_t kEntries = 64;
constexpr std::uint32_t kEntryBytes = 64;
constexpr std::uint32_t kQueueBytes = kEntries * kEntryBytes;
constexpr std::uint32_t kEagerBufferBytes = 16 * kKiB;

// The context's memory. The header queue comes first.
constexpr std::uint32_t kTailOffset = kQueueBytes;
constexpr std::uint32_t kEagerOffset = kTailOffset + kPageBytes;
constexpr std::uint32_t kMemoryBytes = kEagerOffset + kKernelEagerBuffers * kEagerBufferBytes;

}  // namespace

NamedValues KernelCounters::values() const {
  return {{"OpCodeErr", header_errors[rhf::kOpCodeErr]},
          {"KHdrMinLenErr", header_errors[rhf::kKHdrMinLenErr]},
          {"KHdrHCRCErr", header_errors[rhf::kKHdrHcrcErr]},
          {"KHdrKVerErr", header_errors[rhf::kKHdrKVerErr]},
          {"ContextErr", header_errors[rhf::kContextErr]},
          {"NonKdethPkt", not_kdeth}};
}

ErrorContext::ErrorContext(Chip& chip, BusMap& bus) : chip_(chip), memory_(kMemoryBytes) {
  namespace ctrl = reg::ctxt_ctrl;
  const BusAddress address = bus.map(memory_.bytes(), 0);
  enable_receive(chip, 0,
                 {.header_queue = address,
                  .header_queue_entries = kEntries,
                  .header_entry_bytes = kEntryBytes,
                  .header_tail = address + kTailOffset,
                  .eager_address = address + kEagerOffset,
                  .eager_buffers = kKernelEagerBuffers,
                  .eager_buffer_bytes = kEagerBufferBytes,
                  .control = ctrl::OnePacketPerEgrBuffer::kMask | ctrl::DontDropEgrFull::kMask |
                             ctrl::DontDropRhqFull::kMask});
}

void ErrorContext::drain() {
  const std::uint8_t* memory = memory_.bytes().data();
  const std::uint64_t tail_bytes = load<std::uint64_t>(memory + kTailOffset) * kDwordBytes;
  // Faulty RTL may write a tail that the head would never meet.
  const std::uint64_t entries = (tail_bytes - head_bytes_) % kQueueBytes / kEntryBytes;
  for (std::uint64_t entry = 0; entry < entries; ++entry) {
    const auto flags = load<std::uint64_t>(memory + head_bytes_ + kEntryBytes - rhf::kBytes);
    count(flags);
    if (rhf::UseEgrBfr::get(flags) != 0) {
      chip_.write(reg::user(0, reg::kRcvEgrIndexHead),
                  (rhf::EgrIndex::get(flags) + 1) % kKernelEagerBuffers);
    }
    head_bytes_ = (head_bytes_ + kEntryBytes) % kQueueBytes;
  }
  if (entries != 0) chip_.write(reg::user(0, reg::kRcvHdrHead), head_bytes_ / kDwordBytes);
}

void ErrorContext::count(std::uint64_t flags) {
  switch (rhf::RcvType::get(flags)) {
    case rhf::kError:
      ++counters_.header_errors[rhf::RcvTypeErr::get(flags)];
      break;
    case rhf::kEager:
    case rhf::kExpected:
      // Chosen: a sound packet that names context 0 has named no user's context.
      ++counters_.header_errors[rhf::kContextErr];
      break;
    default:
      ++counters_.not_kdeth;
  }
}

}  // namespace hfisim
