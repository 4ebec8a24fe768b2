#include "hfisim/model/logic/receive/header_queue.h"

#include "hfisim/model/logic/receive/bus_address.h"

namespace hfisim::rx {
namespace {

constexpr std::uint32_t entry_dwords_of(std::uint32_t size_code) {
  switch (size_code) {
    case 1:
      return 2;
    case 2:
      return 16;
    case 4:
      return 32;
    default:
      return 0;
  }
}

}  // namespace

void HeaderQueue::write_address(std::uint64_t value) { address_ = word_address(value); }

void HeaderQueue::write_count(std::uint64_t value) {
  count_units_ = reg::HdrCount::get(value);
  restart();
}

void HeaderQueue::write_entry_size(std::uint64_t value) {
  entry_size_code_ = reg::HdrEntrySizeCode::get(value);
  entry_dwords_ = entry_dwords_of(entry_size_code_);
  restart();
}

void HeaderQueue::write_head(std::uint64_t value) {
  head_register_ = value & (reg::HdrHeadDwords::kMask | reg::HdrInterruptCount::kMask);
}

void HeaderQueue::restart() {
  head_register_ = 0;
  tail_dwords_ = 0;
  rcv_seq_ = rhf::kFirstRcvSeq;
}

QueueEntry HeaderQueue::push(const Header& header, std::uint64_t flags) {
  const std::uint32_t rhf_offset_bytes = entry_dwords_ * kDwordBytes - rhf::kBytes;
  QueueEntry entry{
      .rhf_address = address_at(address_, tail_dwords_ * kDwordBytes + rhf_offset_bytes),
      .rhf = flags | rhf::RcvSeq::of(rcv_seq_)};
  if (rhf_offset_bytes >= kHeaderBytes) {
    entry.header.emplace(header).set<kdeth::Hcrc>(0);
    entry.rhf |= rhf::HdrqOffset::of((rhf_offset_bytes - kHeaderBytes) / kDwordBytes);
  }
  tail_dwords_ = next_tail_dwords();
  rcv_seq_ = rhf::next_rcv_seq(rcv_seq_);
  return entry;
}

}  // namespace hfisim::rx
