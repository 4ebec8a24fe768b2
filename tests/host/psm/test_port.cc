#include "tests/host/psm/test_port.h"

#include <cerrno>

#include "hfisim/base/layout/receive_registers.h"
#include "hfisim/driver/kernel/context_layout.h"

namespace hfisim::psm {
namespace {

constexpr std::uint32_t kContext = 1;

HfiContextInfo describe(const HfiConfig& config, std::uint32_t lid) {
  HfiContextInfo info{.lid = lid, .context = kContext, .job_key = 0x1234};
  info.mtu_bytes = config.mtu_bytes;
  info.header_queue_entries = config.header_queue_entries;
  info.header_entry_bytes = config.header_entry_bytes;
  info.eager_buffers = config.eager_buffers;
  info.eager_buffer_bytes = config.eager_buffer_bytes;
  info.expected_entries = config.expected_entries;
  info.pio_credits = config.pio_credits;
  info.has_sdma = config.sdma;
  info.has_extended_psn = config.extended_psn;
  info.has_header_suppression = config.header_suppression;
  return info;
}

}  // namespace

TestPort::TestPort(HfiConfig config, std::uint32_t lid, std::function<void(Transit)> send)
    : config_(std::move(config)),
      send_(std::move(send)),
      memory_(mapped_bytes(config_)),
      context_(*this, bus_, config_, describe(config_, lid), memory_.bytes()) {
  logic_.write(reg::kRcvOptions,
               reg::options::FecnRule::kMask | reg::options::EccErratum::of(config_.ecc_erratum));
}

void TestPort::receive(const Transit& packet) {
  Arrival arrival{packet.header, packet.link};
  if (arrival.link.received_bytes == kHeaderBytes) {
    arrival.link.received_bytes += static_cast<std::uint32_t>(packet.payload.size());
  }
  const Delivery delivery = std::get<Delivery>(logic_.receive(arrival));
  if (on_delivery) on_delivery(arrival, delivery);
  ConstBytes payload = packet.payload;
  for (const PayloadWrite& piece : delivery.payload) {
    dma_write(piece.address, payload.first(piece.length_bytes));
    payload = payload.subspan(piece.length_bytes);
  }
  if (!delivery.entry) return;
  std::array<std::uint8_t, 8> word{};
  store<std::uint64_t>(word.data(), delivery.entry->rhf);
  dma_write(delivery.entry->rhf_address - kHeaderBytes, delivery.entry->header->bytes);
  dma_write(delivery.entry->rhf_address, word);
  if (delivery.tail) {
    store<std::uint64_t>(word.data(), delivery.tail->tail_dwords);
    dma_write(delivery.tail->address, word);
  }
  wrote = true;
}

void TestPort::dma_write(BusAddress address, ConstBytes bytes) {
  if (bytes.empty()) return;
  std::memcpy(bus_.resolve(address, bytes.size(), true).host_at(address), bytes.data(),
              bytes.size());
}

std::uint64_t TestPort::tidflow_entry(std::uint32_t flow) const {
  return logic_.read(reg::user(kContext, reg::tidflow(flow)));
}

std::uint64_t TestPort::read_register(std::uint32_t offset) {
  const std::uint64_t value = logic_.read(reg::user(kContext, offset));
  if (during_read) during_read();
  return value;
}

void TestPort::write_register(std::uint32_t offset, std::uint64_t value) {
  logic_.write(reg::user(kContext, offset), value);
}

void TestPort::write_pio(std::uint32_t /*block*/, std::uint64_t control, const Header& header,
                         ConstBytes payload) {
  blocks_written_ = blocks_written_ + pio::blocks(header.payload_bytes());
  hold_credits(holds_credits_);
  Transit packet{header, {payload.begin(), payload.end()}};
  packet.payload.resize(header.payload_bytes());
  packet.rate_clocks = pbc::StaticRateControl::get(control);
  send_(std::move(packet));
}

void TestPort::hold_credits(bool hold) {
  wrote |= holds_credits_ && !hold;
  holds_credits_ = hold;
  if (hold) return;
  store<std::uint64_t>(&memory_.bytes()[ContextLayout(config_).credit_word],
                       blocks_written_.value());
}

int TestPort::submit_sdma(std::span<const ConstBytes> vectors) {
  if (link_down) return ECOMM;
  Job job;
  if (job.request.parse(vectors, info()) != SdmaRefusal::kNone) return EINVAL;
  if (job.request.payload_vectors() > 0) job.unread = vectors[1];
  context_.mark_queued(job.request.slot());
  jobs_.push_back(std::move(job));
  return 0;
}

bool TestPort::step_sdma() {
  if (jobs_.empty() || sdma_stalled) return false;
  Job& job = jobs_.front();
  const SdmaPacket cut = job.request.next_packet();
  Transit packet{cut.header, {job.unread.data(), job.unread.data() + cut.data_bytes}};
  packet.payload.resize(cut.header.payload_bytes());
  packet.rate_clocks = pbc::StaticRateControl::get(cut.pbc);
  packet.by_dma = true;
  job.unread = job.unread.subspan(cut.data_bytes);
  if (job.request.is_cut()) {
    context_.mark_complete(job.request.slot());
    jobs_.pop_front();
    wrote = true;
  }
  send_(std::move(packet));
  return true;
}

}  // namespace hfisim::psm
