#include "hfisim/model/logic/send/sdma_engine.h"

#include <algorithm>
#include <array>
#include <utility>

#include "hfisim/base/layout/send.h"
#include "hfisim/base/layout/send_registers.h"
#include "hfisim/model/logic/hfi_bins.h"

namespace hfisim {
namespace {

namespace descriptor = sdma::descriptor;

/// More than any PBC can claim, so a packet that is cut short here still fails the length check.
constexpr std::size_t kMostPacketBytes = 16 * kKiB;

}  // namespace

void SdmaEngine::restart(std::uint32_t descriptors, std::uint32_t start) {
  descriptors_ = descriptors;
  head_ = tail_ = start < descriptors ? start : 0;
  ++restarts_;
  raw_ = {};
  whole_ = false;
}

void SdmaEngine::set_tail(std::uint32_t tail) {
  if (tail < descriptors_) tail_ = tail;
}

std::uint32_t SdmaEngine::fetch() {
  // A read may take time, in which the host may restart the engine: hence the local packet.
  const std::uint32_t restarts = restarts_;
  RawPacket raw = std::move(raw_);
  std::uint32_t bus_bytes = 0;
  while (!whole_ && has_descriptors()) {
    std::array<std::uint8_t, descriptor::kBytes> words{};
    memory_.read(ring_address_ + BusAddress{head_} * descriptor::kBytes, words);
    const auto word = load<std::uint64_t>(words.data());
    gather(word, raw);
    if (restarts != restarts_) return bus_bytes;

    raw.packet->sideband.source_context = descriptor::Context::get(words.data());
    bus_bytes += descriptor::kBytes + descriptor::LengthBytes::get(word);
    if (++head_ == descriptors_) head_ = 0;
    whole_ = descriptor::Last::get(word) != 0;
    if (head_ == 0) COVER(events_, bins::kWrap, {{whole_, "sdma_ring"}, "sdma_ring_in_packet"});
    report_head_ = descriptor::ReportHead::get(word) != 0;
  }
  raw_ = std::move(raw);
  return bus_bytes;
}

void SdmaEngine::gather(std::uint64_t word, RawPacket& raw) {
  BusAddress address = descriptor::Address::get(word);
  std::size_t length = descriptor::LengthBytes::get(word);
  if (!raw.packet) {
    std::array<std::uint8_t, pbc::kBytes + kHeaderBytes> start{};
    const std::size_t taken = std::min(length, start.size());
    if (taken != 0) memory_.read(address, Bytes{start}.first(taken));
    raw.pbc = load<std::uint64_t>(start.data());
    raw.packet = pool_.make(
        ConstBytes{start}.first(std::max<std::size_t>(taken, pbc::kBytes)).subspan(pbc::kBytes));
    address += taken;
    length -= taken;
  }
  const std::size_t so_far = raw.packet->size();
  length = std::min(length, kMostPacketBytes - so_far);
  if (length == 0) return;
  raw.packet->resize(so_far + length);
  memory_.read(address, raw.packet->bytes().subspan(so_far));
}

RawPacket SdmaEngine::pop() {
  whole_ = false;
  if (report_head_ && head_address_ != 0) memory_.announce(head_address_, head_);
  return std::move(raw_);
}

}  // namespace hfisim
