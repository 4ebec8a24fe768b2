#include "hfisim/model/logic/usnic/queues.h"

#include <bit>

#include "hfisim/base/layout/ethernet.h"

namespace hfisim::usnic {
namespace {

bool describes_ring(const RegisterBlock& registers, std::uint32_t least, std::uint32_t most) {
  const std::uint64_t entries = registers[reg::kRingSize];
  return std::has_single_bit(entries) && entries >= least && entries <= most &&
         registers[reg::kRingBase] % kRingAlignment == 0;
}

}  // namespace

bool CompletionQueue::is_well_formed() const {
  return describes_ring(registers, kMinCompletionEntries, kMaxCompletionEntries);
}

void CompletionQueue::push(Entry completion, Host& host) {
  if (registers[reg::kCqEntryEnable] == 0 || !is_well_formed()) return;
  const std::uint64_t last = registers[reg::kRingSize] - 1;
  const std::uint64_t tail = registers[reg::kCqTail] & last;
  cq::Colour::set(completion.data(), registers[reg::kCqTailColour] & registers[reg::kColourEnable]);
  host.write_completion(registers[reg::kRingBase] + tail * kEntryBytes, completion);
  registers[reg::kCqTail] = (tail + 1) & last;
  if (tail == last) registers[reg::kCqTailColour] ^= 1;  // VIC-5
}

bool DescriptorQueue::is_well_formed() const {
  return describes_ring(registers, kMinQueueEntries, kMaxQueueEntries);
}

std::uint32_t DescriptorQueue::count_before(std::uint64_t index) const {
  return is_running() ? wrapped(index - registers[reg::kFetchIndex]) : 0;
}

Entry DescriptorQueue::peek(std::uint32_t ahead, Host& host) const {
  const std::uint64_t index = wrapped(registers[reg::kFetchIndex] + ahead);
  Entry descriptor{};
  host.read(registers[reg::kRingBase] + index * kEntryBytes, descriptor);
  return descriptor;
}

std::uint32_t DescriptorQueue::consume(std::uint32_t count) {
  registers[reg::kFetchIndex] = wrapped(registers[reg::kFetchIndex] + count);
  return wrapped(registers[reg::kFetchIndex] - 1);
}

bool filter_matches(const RegisterBlock& filter, ConstBytes frame) {
  if (filter[reg::kFilterValid] == 0 || !ethernet::has_plain_ipv4_header(frame)) return false;
  const auto agrees = [&filter](std::uint32_t field, std::uint32_t value) {
    return (filter[reg::kFilterValid] & reg::valid_bit(field)) == 0 || filter[field] == value;
  };
  const std::uint8_t* header = frame.data();
  return agrees(reg::kFilterDestinationPort, ethernet::UdpDestinationPort::get(header)) &&
         agrees(reg::kFilterDestinationAddress, ethernet::IpDestination::get(header)) &&
         agrees(reg::kFilterProtocol, ethernet::IpProtocol::get(header)) &&
         agrees(reg::kFilterSourcePort, ethernet::UdpSourcePort::get(header)) &&
         agrees(reg::kFilterSourceAddress, ethernet::IpSource::get(header));
}

}  // namespace hfisim::usnic
