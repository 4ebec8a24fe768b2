#include "hfisim/model/logic/usnic/device.h"

#include <algorithm>
#include <utility>

#include "hfisim/base/layout/ethernet.h"
#include "hfisim/model/logic/usnic/usnic_bins.h"

namespace hfisim::usnic {
namespace {

constexpr EventKind kBadSend{"bad_send_descriptors",
                             "does not send a frame of {0} bytes in {1} buffers from queue pair "
                             "{2}: the limits are 9014 bytes and 9 buffers"};
constexpr EventKind kNoFilter{
    "no_filter", "drops a frame of {0} bytes: no running queue pair's filter takes it"};
constexpr EventKind kNoBuffer{"no_buffer",
                              "drops a frame for queue pair {0}: its receive queue is empty"};

constexpr std::uint32_t kMaxFrameBytes = ethernet::kIpOffset + kMaxMtuBytes;
constexpr std::uint32_t kTcp = 6;
constexpr std::uint32_t kStandardFrameBytes = ethernet::kIpOffset + 1500;

reg::Block block_of(std::uint64_t address) {
  return static_cast<reg::Block>(reg::Kind::get(address));
}

std::uint32_t length_of(const Entry& descriptor) { return BufferLength::get(descriptor.data()); }

Entry make_completion(std::uint32_t type, std::uint32_t queue, std::uint32_t index) {
  Entry completion{};
  cq::Type::set(completion.data(), type);
  cq::QueueNumber::set(completion.data(), queue);
  cq::CompletedIndex::set(completion.data(), index);
  return completion;
}

/// VIC-9 and VIC-10. A filter has taken the frame, so it has a whole header.
void add_status(Entry& completion, ConstBytes frame, bool fcs_is_right, bool fits) {
  std::uint8_t* entry = completion.data();
  const std::uint32_t protocol = ethernet::IpProtocol::get(frame.data());
  const bool is_udp = protocol == ethernet::kUdp;
  cq::Eop::set(entry, 1);
  cq::Ipv4::set(entry, 1);
  cq::Udp::set(entry, is_udp ? 1 : 0);
  cq::Tcp::set(entry, protocol == kTcp ? 1 : 0);
  cq::Ipv4ChecksumOk::set(entry, ethernet::ip_checksum_is_right(frame) ? 1 : 0);
  cq::TcpUdpChecksumOk::set(entry, is_udp && ethernet::udp_checksum_is_right(frame) ? 1 : 0);
  cq::FcsOk::set(entry, fcs_is_right && fits ? 1 : 0);
  cq::Truncated::set(entry, fcs_is_right && fits ? 0 : 1);
  // A bad FCS keeps its count, or VIC-12 could pass a damaged frame as good.
  if (fcs_is_right && !fits) cq::BytesWritten::set(entry, 0);
}

}  // namespace

NamedValues Counters::values() const {
  return {{"tx_frames_ok", tx_frames_ok}, {"tx_bytes_ok", tx_bytes_ok},
          {"tx_errors", tx_errors},       {"rx_frames_total", rx_frames_total},
          {"rx_frames_ok", rx_frames_ok}, {"rx_bytes_ok", rx_bytes_ok},
          {"rx_drop", rx_drop},           {"rx_no_bufs", rx_no_bufs},
          {"rx_errors", rx_errors},       {"rx_crc_errors", rx_crc_errors},
          {"cq_wraps", cq_wraps}};
}

Device::Device(std::uint32_t number, std::uint32_t queue_pairs, PacketPool& packets, Host& host,
               EventSink& events)
    : number_(number),
      packets_(packets),
      host_(host),
      events_(events),
      work_queues_(queue_pairs),
      receive_queues_(queue_pairs),
      completion_queues_(std::size_t{2} * queue_pairs),
      filters_(queue_pairs) {}

bool Device::is_register(std::uint64_t address) const {
  const std::size_t blocks =
      block_of(address) == reg::Block::kCompletion ? completion_queues_.size() : filters_.size();
  return address < reg::kEnd && address % reg::kSlotBytes == 0 &&
         reg::Offset::get(address) < reg::kBlockBytes && reg::Number::get(address) < blocks;
}

RegisterBlock& Device::block_at(std::uint32_t address) {
  const std::uint32_t number = reg::Number::get(address);
  switch (block_of(address)) {
    case reg::Block::kWork:
      return work_queues_.at(number).registers;
    case reg::Block::kReceive:
      return receive_queues_.at(number).registers;
    case reg::Block::kCompletion:
      return completion_queues_.at(number).registers;
    case reg::Block::kFilter:
      break;
  }
  return filters_.at(number);
}

std::uint64_t Device::read(std::uint32_t address) {
  RegisterBlock& registers = block_at(address);
  const std::uint32_t offset = reg::Offset::get(address);
  if (block_of(address) == reg::Block::kReceive && offset == reg::kDroppedPacketCountRc) {
    return std::exchange(registers[reg::kDroppedPacketCount], 0);
  }
  return registers[offset];
}

void Device::write(std::uint32_t address, std::uint64_t value) {
  const reg::Block block = block_of(address);
  const std::uint32_t offset = reg::Offset::get(address);
  const bool is_queue = block == reg::Block::kWork || block == reg::Block::kReceive;
  const bool is_wide = block == reg::Block::kCompletion
                           ? offset == reg::kRingBase || offset == reg::kCqMessageAddress
                           : is_queue && offset == reg::kRingBase;
  if (is_queue && offset == reg::kRunning) return;
  if (is_queue && offset == reg::kPostedIndex) value = doorbell::Index::get(value);  // VIC-2
  block_at(address)[offset] = is_wide ? value : static_cast<std::uint32_t>(value);

  if (offset != reg::kEnable) return;
  const std::uint32_t number = reg::Number::get(address);
  if (block == reg::Block::kWork) set_enabled(work_queues_[number], reg::kWqErrorStatus);
  if (block == reg::Block::kReceive) set_enabled(receive_queues_[number], reg::kRqErrorStatus);
}

void Device::set_enabled(DescriptorQueue& queue, std::uint32_t error_status) {
  const std::uint64_t cq_index = queue.registers[reg::kCqIndex];
  const bool is_enabled = queue.registers[reg::kEnable] != 0;
  const bool can_run = queue.is_well_formed() && cq_index < completion_queues_.size() &&
                       completion_queues_[cq_index].is_well_formed();
  queue.registers[reg::kRunning] = is_enabled && can_run ? 1 : 0;
  queue.registers[error_status] = is_enabled && !can_run ? 1 : 0;
}

void Device::complete(const DescriptorQueue& queue, const Entry& completion) {
  const std::uint64_t cq_index = queue.registers[reg::kCqIndex];
  if (cq_index >= completion_queues_.size()) return;
  CompletionQueue& target = completion_queues_[cq_index];
  const std::uint64_t colour = target.registers[reg::kCqTailColour];
  target.push(completion, host_);
  if (target.registers[reg::kCqTailColour] == colour) return;
  ++counters_.cq_wraps;
  if (cq::Type::get(completion.data()) == cq::kSend) {
    COVER(events_, bins::kWrap, {{colour == 0, "send_colour_1"}, "send_colour_0"});
  } else {
    COVER(events_, bins::kWrap, {{colour == 0, "receive_colour_1"}, "receive_colour_0"});
  }
}

PacketPtr Device::take_frame(std::uint32_t queue, std::uint32_t limit) {
  DescriptorQueue& ring = work_queues_.at(queue);
  PacketPtr frame;
  while (!frame && fetch_frame(ring, limit)) {
    COVER(events_, bins::kCorner,
          {{ring.posted() + 1 == ring.registers[reg::kRingSize], "work_queue_full"}});
    frame = gather(queue);
    const std::uint32_t last = ring.consume(static_cast<std::uint32_t>(descriptors_.size()));
    COVER(events_, bins::kWrap,
          {{last + 1 < descriptors_.size(), "work_queue_in_frame"},
           {ring.registers[reg::kFetchIndex] == 0, "work_queue"}});
    if (wq::CqEntry::get(descriptors_.back().data()) != 0) {  // VIC-3, VIC-4
      complete(ring, make_completion(cq::kSend, queue, last));
    }
  }
  return frame;
}

bool Device::fetch_frame(const DescriptorQueue& queue, std::uint32_t limit) {
  descriptors_.clear();
  const std::uint32_t available = std::min(queue.posted(), queue.count_before(limit));
  for (std::uint32_t ahead = 0; ahead < available; ++ahead) {
    descriptors_.push_back(queue.peek(ahead, host_));
    if (wq::Eop::get(descriptors_.back().data()) != 0) return true;
  }
  return false;
}

PacketPtr Device::gather(std::uint32_t queue) {
  std::size_t length = 0;
  for (const Entry& descriptor : descriptors_) length += length_of(descriptor);
  if (length > kMaxFrameBytes || descriptors_.size() > kMaxSendBuffers) {
    ++counters_.tx_errors;
    COVER(events_, bins::kCorner, "bad_send");
    events_.record(kBadSend, {length, descriptors_.size(), queue});
    return nullptr;
  }

  PacketPtr frame = packets_.make(std::max<std::size_t>(length, ethernet::kMinFrameBytes));
  Bytes rest = frame->bytes();
  for (const Entry& descriptor : descriptors_) {
    const Bytes piece = rest.first(length_of(descriptor));
    if (!piece.empty()) host_.read(buffer_address(descriptor), piece);
    rest = rest.subspan(piece.size());
  }
  std::ranges::fill(rest, 0);  // VIC-11
  if (wq::OffloadMode::get(descriptors_.front().data()) == wq::kChecksumOffload) {
    ethernet::fill_checksums(frame->bytes().first(length));  // VIC-16
  }
  frame->sideband.source_nic = number_;
  frame->sideband.source_context = queue;
  ++counters_.tx_frames_ok;
  counters_.tx_bytes_ok += frame->size();
  COVER(events_, bins::kSend,
        {{length < ethernet::kMinFrameBytes, "padded"},
         {length <= kStandardFrameBytes, "standard"},
         "jumbo"},
        descriptors_.size() > 1, wq::CqEntry::get(descriptors_.back().data()));
  return frame;
}

void Device::receive(const Packet& frame) {
  const bool fcs_is_right = ethernet::fcs_is_right(frame);
  ++counters_.rx_frames_total;
  if (!fcs_is_right) {
    ++counters_.rx_crc_errors;
    ++counters_.rx_errors;
  }

  const auto filter = std::ranges::find_if(
      filters_, [&frame](const RegisterBlock& f) { return filter_matches(f, frame.bytes()); });
  const auto queue = static_cast<std::uint32_t>(filter - filters_.begin());
  if (filter == filters_.end() || !receive_queues_[queue].is_running()) {  // VIC-15
    ++counters_.rx_drop;
    events_.record(kNoFilter, {frame.size()});
    COVER(events_, bins::kReceive, "no_filter", fcs_is_right);
  } else if (!fetch_buffers(receive_queues_[queue])) {  // VIC-13
    std::uint64_t& dropped = receive_queues_[queue].registers[reg::kDroppedPacketCount];
    dropped = static_cast<std::uint32_t>(dropped + 1);
    ++counters_.rx_no_bufs;
    events_.record(kNoBuffer, {queue});
    COVER(events_, bins::kReceive, "no_buffer", fcs_is_right);
  } else if (const bool fits = scatter(frame.bytes(), fcs_is_right, queue); fcs_is_right) {
    ++(fits ? counters_.rx_frames_ok : counters_.rx_errors);
    if (fits) counters_.rx_bytes_ok += frame.size();
  }
}

bool Device::fetch_buffers(DescriptorQueue& queue) {
  descriptors_.clear();
  while (descriptors_.size() < std::min(queue.posted(), kMaxReceiveBuffers)) {
    const Entry descriptor = queue.peek(static_cast<std::uint32_t>(descriptors_.size()), host_);
    const std::uint32_t wanted = descriptors_.empty() ? rq::kOnlySop : rq::kNotSop;  // VIC-8
    if (rq::Type::get(descriptor.data()) == wanted) {
      descriptors_.push_back(descriptor);
    } else if (descriptors_.empty()) {
      queue.consume(1);  // no frame can start here
      COVER(events_, bins::kCorner, "stray_continuation");
    } else {
      break;
    }
  }
  return !descriptors_.empty();
}

bool Device::scatter(ConstBytes frame, bool fcs_is_right, std::uint32_t queue) {
  DescriptorQueue& ring = receive_queues_[queue];
  COVER(events_, bins::kWrap,
        {{ring.registers[reg::kFetchIndex] + descriptors_.size() > ring.registers[reg::kRingSize],
          "receive_queue_in_frame"},
         {ring.registers[reg::kFetchIndex] + descriptors_.size() == ring.registers[reg::kRingSize],
          "receive_queue"}});
  ConstBytes rest = frame;
  for (std::uint32_t part = 0;; ++part) {
    const Entry& descriptor = descriptors_[part];
    const ConstBytes piece = rest.first(std::min<std::size_t>(rest.size(), length_of(descriptor)));
    if (!piece.empty()) host_.write(buffer_address(descriptor), piece);
    rest = rest.subspan(piece.size());

    // The last entry also uses up the buffers that the frame did not need.
    const auto unused = static_cast<std::uint32_t>(descriptors_.size()) - part - 1;
    const bool is_last = rest.empty() || unused == 0;
    Entry completion = make_completion(cq::kReceive, queue, ring.consume(is_last ? unused + 1 : 1));
    cq::Sop::set(completion.data(), part == 0 ? 1 : 0);
    cq::BytesWritten::set(completion.data(), piece.size());
    if (is_last) add_status(completion, frame, fcs_is_right, rest.empty());
    complete(ring, completion);
    if (!is_last) continue;
    if (events_.coverage != nullptr)
      cover_frame(completion, part + 1, piece.size(), rest.empty(), fcs_is_right);
    return rest.empty();
  }
}

void Device::cover_frame(const Entry& completion, std::uint32_t buffers, std::size_t last_bytes,
                         bool fits, bool fcs_is_right) {
  const std::uint8_t* status = completion.data();
  const std::uint32_t queue = cq::QueueNumber::get(status);
  COVER(events_, bins::kReceive, {{fits, "stored"}, "cut_short"}, fcs_is_right);
  if (queue != 0) COVER(events_, bins::kCorner, "second_queue_pair");
  if (receive_queues_[queue].posted() == 0) COVER(events_, bins::kCorner, "last_receive_buffers");
  if (!fits || !fcs_is_right) return;
  COVER(events_, bins::kChecksum, cq::Ipv4ChecksumOk::get(status),
        cq::TcpUdpChecksumOk::get(status));
  COVER(events_, bins::kScatter,
        {{buffers == 1, "one"}, {buffers < kMaxReceiveBuffers, "several"}, "eight"},
        last_bytes == length_of(descriptors_[buffers - 1]), buffers < descriptors_.size());
}

}  // namespace hfisim::usnic
