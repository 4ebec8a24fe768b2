#include "hfisim/driver/kernel/sdma_queue.h"

#include <algorithm>
#include <cstring>

#include "hfisim/base/layout/send_extensions.h"
#include "hfisim/base/layout/send_registers.h"
#include "hfisim/driver/kernel/hfi_config.h"

namespace hfisim {
namespace {

namespace descriptor = sdma::descriptor;

constexpr std::uint32_t kDescriptors = kSdmaDescriptors;
/// A header, each payload vector, and the padding.
constexpr std::uint32_t kMostDescriptorsPerPacket = sdma::kMaxPayloadVectors + 2;
/// A full ring thus always holds a descriptor that will bring the kernel back to refill it.
constexpr std::uint32_t kReportEveryDescriptors = kDescriptors / 4;
constexpr std::uint32_t kHeaderSlotBytes = pbc::kBytes + kHeaderBytes;

// The queue's memory.
constexpr std::uint32_t kHeadOffset = 0;
constexpr std::uint32_t kRingOffset = 64;
constexpr std::uint32_t kHeadersOffset = kRingOffset + kDescriptors * descriptor::kBytes;
constexpr std::uint32_t kZerosOffset = kHeadersOffset + kDescriptors * kHeaderSlotBytes;
constexpr std::uint32_t kMemoryBytes = kZerosOffset + kMaxMtuBytes;

}  // namespace

SdmaQueue::SdmaQueue(Chip& chip, BusMap& bus, std::uint32_t engine, std::uint64_t rules,
                     std::uint32_t start)
    : chip_(chip),
      sender_(reg::engine_sender(engine)),
      memory_(kMemoryBytes),
      address_(bus.map(memory_.bytes(), sender_)),
      written_(start),
      consumed_(start),
      last_report_(start) {
  chip.write(reg::send(sender_, reg::kSendCheck), rules);
  chip.write(reg::send(sender_, reg::kSendReportAddr), address_ + kHeadOffset);
  chip.write(reg::send(sender_, reg::kSendRingAddr), address_ + kRingOffset);
  chip.write(reg::send(sender_, reg::kSendCtrl), reg::send_ctrl::Enable::kMask |
                                                     reg::send_ctrl::RingEntries::of(kDescriptors) |
                                                     reg::send_ctrl::Start::of(start));
}

void SdmaQueue::submit(SdmaJob& job) {
  waiting_.push(&job);
  refill();
}

void SdmaQueue::service() {
  const auto head = load<std::uint64_t>(&memory_.bytes()[kHeadOffset]);
  consumed_ += (head - consumed_) % kDescriptors;
  refill();
}

SdmaJob* SdmaQueue::pop_finished() {
  return !issued_.empty() && issued_.front().end <= consumed_ ? issued_.pop().job : nullptr;
}

void SdmaQueue::refill() {
  const std::uint64_t written_before = written_;
  while (!waiting_.empty() && written_ - consumed_ + kMostDescriptorsPerPacket < kDescriptors) {
    SdmaJob& job = *waiting_.front();
    add_packet(job);
    if (job.request.is_cut()) {
      issued_.push({waiting_.pop(), written_});
      vector_ = vector_offset_ = 0;
    }
  }
  if (written_ != written_before) {
    chip_.write(reg::send(sender_, reg::kSendTail), written_ % kDescriptors);
  }
}

void SdmaQueue::add_packet(SdmaJob& job) {
  const SdmaPacket packet = job.request.next_packet();
  const std::uint64_t slot = kHeadersOffset + packets_++ % kDescriptors * kHeaderSlotBytes;
  store<std::uint64_t>(&memory_.bytes()[slot], packet.pbc);
  std::memcpy(&memory_.bytes()[slot + pbc::kBytes], packet.header.bytes.data(), kHeaderBytes);
  add_descriptor(address_ + slot, kHeaderSlotBytes, job.context);

  for (std::uint64_t left = packet.data_bytes; left != 0;) {
    const SdmaJob::Vector& vector = job.vectors[vector_];
    const std::uint64_t piece = std::min(left, vector.length_bytes - vector_offset_);
    add_descriptor(vector.address + vector_offset_, piece, job.context);
    left -= piece;
    vector_offset_ += piece;
    if (vector_offset_ == vector.length_bytes) {
      ++vector_;
      vector_offset_ = 0;
    }
  }
  const std::uint32_t padding = packet.header.payload_bytes() - packet.data_bytes;
  if (padding != 0) add_descriptor(address_ + kZerosOffset, padding, job.context);

  const bool report = job.request.is_cut() || written_ - last_report_ >= kReportEveryDescriptors;
  if (report) last_report_ = written_;
  std::uint8_t* last = descriptor_at(written_ - 1);
  store<std::uint64_t>(last, load<std::uint64_t>(last) | descriptor::Last::kMask |
                                 descriptor::ReportHead::of(report));
}

void SdmaQueue::add_descriptor(BusAddress address, std::uint64_t length_bytes,
                               std::uint32_t context) {
  std::uint8_t* at = descriptor_at(written_++);
  store<std::uint64_t>(
      at, descriptor::Address::of(address) | descriptor::LengthBytes::of(length_bytes));
  descriptor::Context::set(at, context);
}

std::uint8_t* SdmaQueue::descriptor_at(std::uint64_t count) const {
  return &memory_.bytes()[kRingOffset + count % kDescriptors * descriptor::kBytes];
}

}  // namespace hfisim
