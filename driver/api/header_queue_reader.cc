#include "hfisim/driver/api/header_queue_reader.h"

#include <algorithm>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/base/layout/receive_registers.h"
#include "hfisim/driver/api/acquire.h"

namespace hfisim {
namespace {

constexpr std::uint32_t kMaxWriteBackEntries = 64;

[[noreturn]] void reject(std::uint64_t flags, std::string_view fault) {
  throw CheckFailure("rhf", fmt::format("the NIC wrote the RHF {:#018x}, whose {}", flags, fault));
}

}  // namespace

HeaderQueueReader::HeaderQueueReader(HfiPort& port)
    : port_(port),
      info_(port.info()),
      memory_(port.mappings()),
      write_back_entries_(std::min(kMaxWriteBackEntries, info_.header_queue_entries / 4)) {
  ensure(info_.header_entry_bytes >= kHeaderBytes + rhf::kBytes, "an entry holds a header");
  ensure(memory_.header_queue.size() >= info_.header_queue_entries * info_.header_entry_bytes &&
             memory_.eager_buffers.size() >=
                 std::size_t{info_.eager_buffers} * info_.eager_buffer_bytes,
         "the header queue and the eager buffers are mapped whole");
  if (memory_.header_tail == nullptr && info_.header_queue_entries % rhf::kLastRcvSeq == 0) {
    throw InputError(fmt::format(
        "header_queue_entries: {} is a multiple of 13, so RcvSeq would make old entries look new",
        info_.header_queue_entries));
  }
}

std::optional<ReceivedPacket> HeaderQueueReader::poll() {
  const bool tail_mode = memory_.header_tail != nullptr;
  if (tail_mode && load_acquire(memory_.header_tail) == head_bytes_ / kDwordBytes) {
    return std::nullopt;
  }
  const ConstBytes entry = memory_.header_queue.subspan(head_bytes_, info_.header_entry_bytes);
  const std::uint64_t flags =
      load_acquire(reinterpret_cast<const std::uint64_t*>(entry.last(rhf::kBytes).data()));
  if (!tail_mode && rhf::RcvSeq::get(flags) != rcv_seq_) return std::nullopt;

  const std::uint32_t header_offset = rhf::HdrqOffset::get(flags) * kDwordBytes;
  if (header_offset + kHeaderBytes + rhf::kBytes > entry.size()) {
    reject(flags, "HdrqOffset puts the header outside the queue entry");
  }
  holds_entry_ = true;
  return ReceivedPacket{.rhf = flags,
                        .header = Header::of(entry.subspan(header_offset)),
                        .payload = eager_payload(flags)};
}

ConstBytes HeaderQueueReader::eager_payload(std::uint64_t flags) const {
  if (rhf::UseEgrBfr::get(flags) == 0) return {};
  const std::size_t index = rhf::EgrIndex::get(flags);
  const std::uint32_t offset = rhf::EgrOffset::get(flags) * rhf::kEgrOffsetUnitBytes;
  if (index >= info_.eager_buffers) reject(flags, "EgrIndex is past the last eager buffer");
  if (offset >= info_.eager_buffer_bytes) reject(flags, "EgrOffset is past the buffer's end");
  // With LenErr, PktLen can claim more than the NIC found room for.
  const std::uint32_t length =
      std::min(lrh::payload_bytes(rhf::PktLen::get(flags)), info_.eager_buffer_bytes - offset);
  return memory_.eager_buffers.subspan(index * info_.eager_buffer_bytes + offset, length);
}

void HeaderQueueReader::release(const ReceivedPacket& packet) {
  ensure(holds_entry_, "each release() follows a poll() that found a packet");
  holds_entry_ = false;
  rcv_seq_ = rhf::next_rcv_seq(rcv_seq_);
  head_bytes_ += info_.header_entry_bytes;
  if (head_bytes_ == info_.header_queue_entries * info_.header_entry_bytes) head_bytes_ = 0;

  if (rhf::UseEgrBfr::get(packet.rhf) != 0 && rhf::EgrOffset::get(packet.rhf) == 0) {
    port_.write_register(reg::kRcvEgrIndexHead, rhf::EgrIndex::get(packet.rhf));
  }
  if (++unreported_entries_ >= write_back_entries_) {
    unreported_entries_ = 0;
    port_.write_register(reg::kRcvHdrHead, head_bytes_ / kDwordBytes);
  }
}

}  // namespace hfisim
