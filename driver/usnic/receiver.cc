#include "hfisim/driver/usnic/receiver.h"

#include <algorithm>

namespace hfisim::usnic {
namespace {

constexpr EventKind kBadFcs{"bad_fcs", "receives a frame for queue pair {0} with a bad FCS"};
constexpr EventKind kBadChecksum{
    "bad_checksum", "receives a frame for queue pair {0} with a bad IP or UDP checksum"};
constexpr EventKind kTruncated{
    "frame_truncated", "receives a frame for queue pair {0} that is too long for its {1} bytes"};
constexpr EventKind kBadLength{
    "bad_frame_length", "receives a frame of {1} bytes for queue pair {0} whose lengths disagree"};
constexpr EventKind kOverwritten{
    "completions_overwritten",
    "has overwritten the completion queue of queue pair {0}, which loses {1} frames"};

/// The length that the frame's headers agree on, if they do.
std::optional<std::size_t> claimed_length(ConstBytes frame) {
  if (frame.size() < ethernet::kHeaderBytes) return std::nullopt;
  const std::size_t length = ethernet::kIpOffset + ethernet::IpTotalLength::get(frame.data());
  const bool agree = length >= ethernet::kHeaderBytes &&
                     length == ethernet::kUdpOffset + ethernet::UdpLength::get(frame.data());
  return agree ? std::optional{length} : std::nullopt;
}

}  // namespace

Receiver::Receiver(UsnicPort& port, DriverCounters& counters, EventSink& events)
    : port_(port),
      sizes_(port.info().geometry),
      counters_(counters),
      events_(events),
      ring_(port, reg::Block::kReceive, counters, events) {
  refill();
}

std::size_t Receiver::capacity() const {
  const std::uint32_t usable = std::min(sizes_.receive_entries, sizes_.completion_entries) - 1;
  return usable / sizes_.buffers_per_frame - 1;  // the caller may hold one frame
}

void Receiver::refill() {
  if (ring_.room() < sizes_.buffers_per_frame) return;
  while (ring_.room() >= sizes_.buffers_per_frame) {
    for (std::uint32_t part = 0; part < sizes_.buffers_per_frame; ++part) {
      Entry descriptor =
          describe_buffer(port_.info().bus_address + sizes_.receive_buffer(ring_.next_index()),
                          sizes_.buffer_bytes);
      rq::Type::set(descriptor.data(), part == 0 ? rq::kOnlySop : rq::kNotSop);
      ring_.push(descriptor);
    }
  }
  ring_.ring_doorbell(ring_.next_index());
}

void Receiver::release_group() {
  ring_.regain(sizes_.buffers_per_frame);
  frame_bytes_ = 0;
}

std::optional<ConstBytes> Receiver::next_frame() {
  // A frame's buffers are not posted again until the call after the one that returned it.
  for (;;) {
    refill();
    const std::optional<Ring::Completed> completed = ring_.next_completion();
    if (!completed) return std::nullopt;
    if (const std::optional<ConstBytes> frame = absorb(*completed)) return frame;
  }
}

std::optional<ConstBytes> Receiver::absorb(Ring::Completed completed) {
  const std::uint8_t* entry = completed.entry.data();
  std::uint32_t lost = completed.position / sizes_.buffers_per_frame;  // VIC-7
  for (std::uint32_t group = 0; group < lost; ++group) release_group();

  // A frame's entries must start with sop, and each but the last must fill its buffer (VIC-8).
  const bool is_last = cq::Eop::get(entry) != 0;
  const std::size_t part = completed.position % sizes_.buffers_per_frame;
  const bool follows = (cq::Sop::get(entry) != 0) == (frame_bytes_ == 0) &&
                       (is_last || frame_bytes_ == part * sizes_.buffer_bytes);
  frame_bytes_ = follows ? frame_bytes_ + cq::BytesWritten::get(entry) : 0;

  const std::optional<ConstBytes> frame = is_last && follows ? judge(entry) : std::nullopt;
  if (is_last) release_group();
  if (is_last && !follows) ++lost;
  if (lost != 0) {
    counters_.rx_overwritten += lost;
    events_.record(kOverwritten, {port_.info().queue_pair, lost});
  }
  return frame;
}

std::optional<ConstBytes> Receiver::judge(const std::uint8_t* last_entry) {
  const std::size_t space = std::size_t{sizes_.buffers_per_frame} * sizes_.buffer_bytes;
  const auto discard = [this](std::uint64_t& counter, const EventKind& why, std::size_t bytes) {
    ++counter;
    events_.record(why, {port_.info().queue_pair, bytes});
    return std::nullopt;
  };
  const bool fcs_ok = cq::FcsOk::get(last_entry) != 0;
  const bool checksums_ok =
      cq::Ipv4ChecksumOk::get(last_entry) != 0 && cq::TcpUdpChecksumOk::get(last_entry) != 0;

  if (!fcs_ok && cq::BytesWritten::get(last_entry) == 0) {   // VIC-9
    if (space < ethernet::kMinFrameBytes && checksums_ok) {  // VIC-12
      const ConstBytes stored = gathered(space);
      const std::optional<std::size_t> length = claimed_length(stored);
      if (length && *length <= space) return stored.first(*length);
    }
    return discard(counters_.rx_trunc, kTruncated, space);
  }
  if (!fcs_ok || cq::Truncated::get(last_entry) != 0) return discard(counters_.rx_crc, kBadFcs, 0);
  if (!checksums_ok) return discard(counters_.rx_crc, kBadChecksum, 0);

  const ConstBytes stored = gathered(std::min(frame_bytes_, space));
  const std::optional<std::size_t> length = claimed_length(stored);
  const bool may_be_padded = frame_bytes_ <= ethernet::kMinFrameBytes;  // VIC-11
  if (!length || *length > std::min<std::size_t>(stored.size(), sizes_.mtu_bytes) ||
      (*length != frame_bytes_ && !may_be_padded)) {
    return discard(counters_.rx_bad_length, kBadLength, frame_bytes_);
  }
  return stored.first(*length);
}

ConstBytes Receiver::gathered(std::size_t length_bytes) {
  const auto buffer = [this](std::uint32_t part, std::size_t wanted) {
    return port_.info().memory.subspan(sizes_.receive_buffer(ring_.index_at(part)),
                                       std::min<std::size_t>(wanted, sizes_.buffer_bytes));
  };
  if (length_bytes <= sizes_.buffer_bytes) return buffer(0, length_bytes);

  joined_.clear();
  for (std::uint32_t part = 0; joined_.size() < length_bytes; ++part) {
    const Bytes piece = buffer(part, length_bytes - joined_.size());
    joined_.insert(joined_.end(), piece.begin(), piece.end());
  }
  port_.spend(Work::kCopy, length_bytes);
  return joined_;
}

}  // namespace hfisim::usnic
