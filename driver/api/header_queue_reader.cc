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

std::uint64_t flags_of(ConstBytes entry) {
  return load_acquire(reinterpret_cast<const std::uint64_t*>(entry.last(rhf::kBytes).data()));
}

}  // namespace

HeaderQueueReader::HeaderQueueReader(HfiPort& port, ReceiveCursor& cursor)
    : port_(port),
      info_(port.info()),
      memory_(port.mappings()),
      write_back_entries_(std::min(kMaxWriteBackEntries, info_.header_queue_entries / 4)),
      cursor_(cursor) {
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

ConstBytes HeaderQueueReader::head_entry() const {
  return memory_.header_queue.subspan(cursor_.head_bytes, info_.header_entry_bytes);
}

bool HeaderQueueReader::has_entry() const {
  if (memory_.header_tail != nullptr) {
    return load_acquire(memory_.header_tail) != cursor_.head_bytes / kDwordBytes;
  }
  return rhf::RcvSeq::get(flags_of(head_entry())) == cursor_.rcv_seq;
}

std::optional<ReceivedPacket> HeaderQueueReader::poll() {
  if (!has_entry()) return std::nullopt;
  holds_entry_ = true;
  return packet_in(head_entry());
}

std::optional<ReceivedPacket> HeaderQueueReader::look_ahead(std::uint32_t entries) const {
  const std::uint32_t offset = (cursor_.head_bytes + entries * info_.header_entry_bytes) %
                               (info_.header_queue_entries * info_.header_entry_bytes);
  const ConstBytes entry = memory_.header_queue.subspan(offset, info_.header_entry_bytes);
  const bool is_new = memory_.header_tail != nullptr
                          ? load_acquire(memory_.header_tail) != offset / kDwordBytes
                          : rhf::RcvSeq::get(flags_of(entry)) ==
                                (cursor_.rcv_seq - 1 + entries) % rhf::kLastRcvSeq + 1;
  return is_new ? std::optional{packet_in(entry)} : std::nullopt;
}

ReceivedPacket HeaderQueueReader::packet_in(ConstBytes entry) const {
  const std::uint64_t flags = flags_of(entry);
  const std::uint32_t header_offset = rhf::HdrqOffset::get(flags) * kDwordBytes;
  if (header_offset + kHeaderBytes + rhf::kBytes > entry.size()) {
    reject(flags, "HdrqOffset puts the header outside the queue entry");
  }
  return ReceivedPacket{.rhf = flags,
                        .header = Header::of(entry.subspan(header_offset)),
                        .payload = eager_payload(flags, memory_.eager_buffers, info_)};
}

ConstBytes eager_payload(std::uint64_t flags, ConstBytes buffers, const HfiContextInfo& info) {
  if (rhf::UseEgrBfr::get(flags) == 0) return {};
  const std::size_t index = rhf::EgrIndex::get(flags);
  const std::uint32_t offset = rhf::EgrOffset::get(flags) * rhf::kEgrOffsetUnitBytes;
  if (index >= info.eager_buffers) reject(flags, "EgrIndex is past the last eager buffer");
  if (offset >= info.eager_buffer_bytes) reject(flags, "EgrOffset is past the buffer's end");
  // With LenErr, PktLen can claim more than the NIC found room for.
  const std::uint32_t length =
      std::min(lrh::payload_bytes(rhf::PktLen::get(flags)), info.eager_buffer_bytes - offset);
  return buffers.subspan(index * info.eager_buffer_bytes + offset, length);
}

void HeaderQueueReader::release(const ReceivedPacket& packet) {
  ensure(holds_entry_, "each release() follows a poll() that found a packet");
  holds_entry_ = false;
  cursor_.rcv_seq = rhf::next_rcv_seq(cursor_.rcv_seq);
  cursor_.head_bytes += info_.header_entry_bytes;
  if (cursor_.head_bytes == info_.header_queue_entries * info_.header_entry_bytes)
    cursor_.head_bytes = 0;

  if (rhf::UseEgrBfr::get(packet.rhf) != 0 && rhf::EgrOffset::get(packet.rhf) == 0) {
    port_.write_register(reg::kRcvEgrIndexHead, rhf::EgrIndex::get(packet.rhf));
  }
  if (++cursor_.unreported_entries >= write_back_entries_) {
    cursor_.unreported_entries = 0;
    port_.write_register(reg::kRcvHdrHead, cursor_.head_bytes / kDwordBytes);
  }
}

}  // namespace hfisim
