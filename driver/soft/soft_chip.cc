#include "hfisim/driver/soft/soft_chip.h"

#include <algorithm>

#include "hfisim/base/errors.h"
#include "hfisim/model/logic/joined_values.h"
#include "hfisim/model/logic/receive/link_check.h"
#include "hfisim/model/logic/receive/receive_events.h"
#include "hfisim/model/logic/receive/trace_delivery.h"

namespace hfisim::soft {

SoftChip::SoftChip(std::uint32_t nic, const HfiConfig& config, PacketPool& pool, EventSink& events)
    : events_(events),
      send_(nic, pool, *this, events),
      kernel_(*this, bus_, config, nic + 1, events,
              [this](std::uint32_t /*context*/) { has_wake_up_ = true; }) {}

void SoftChip::write(std::uint32_t address, std::uint64_t value) {
  if (events_.probe != nullptr) events_.probe->register_written(address, value);
  if (SendLogic::is_register(address)) {
    notice(send_.write(address, value));
  } else {
    receive_.write(address, value);
    monitor_.access_made({address, true, value});
  }
}

std::uint64_t SoftChip::read(std::uint32_t address) {
  monitor_.access_made({address});
  return SendLogic::is_register(address) ? send_.read(address) : receive_.read(address);
}

void SoftChip::write_pio(std::uint32_t address, ConstBytes bytes) {
  if (events_.probe != nullptr) events_.probe->pio_written(address, bytes.size());
  notice(send_.write_pio(address, bytes));
}

void SoftChip::notice(std::uint32_t sender) {
  if (send_.has_work(sender) && std::ranges::find(senders_, sender) == senders_.end()) {
    senders_.push_back(sender);
  }
}

void SoftChip::forget_idle_senders() {
  std::erase_if(senders_, [this](std::uint32_t sender) { return !send_.has_work(sender); });
}

Outgoing SoftChip::take_packet(std::uint32_t sender) {
  send_.fetch(sender);
  return send_.next_packet(sender) != nullptr ? send_.take(sender) : Outgoing{};
}

void SoftChip::halt_send_context(std::uint32_t context) { send_.halt(context); }

void SoftChip::receive(const Packet& packet) {
  Probe* const probe = events_.probe;
  if (probe != nullptr) probe->begin_receive(packet.bytes(), packet.sideband.provenance);
  const Arrival arrival = check_link(packet);
  const auto result = receive_.receive(arrival);
  ensure(std::holds_alternative<Delivery>(result),
         "only context 0 can stall a packet, and the kernel drains it at once");
  const auto& delivery = std::get<Delivery>(result);
  receive_counters_.count(arrival, delivery);
  monitor_.packet_retired(arrival, delivery);
  record_events(arrival, delivery, events_);
  if (probe != nullptr) trace_delivery(*probe, delivery, {});

  std::size_t offset = kHeaderBytes;
  for (const PayloadWrite& piece : delivery.payload) {
    if (piece.length_bytes == 0) continue;
    ensure(offset + piece.length_bytes <= packet.size(), "only bytes that arrived are stored");
    write_to_host(piece.address, packet.bytes().subspan(offset, piece.length_bytes));
    offset += piece.length_bytes;
  }
  if (const auto& entry = delivery.entry) {
    if (entry->header) write_to_host(entry->rhf_address - kHeaderBytes, entry->header->bytes);
    announce(entry->rhf_address, entry->rhf);
  }
  if (delivery.tail) announce(delivery.tail->address, delivery.tail->tail_dwords);
}

void SoftChip::read(BusAddress address, Bytes into) {
  std::copy_n(bus_.resolve(address, into.size(), false).host_at(address), into.size(), into.data());
}

void SoftChip::write_to_host(BusAddress address, ConstBytes bytes) {
  std::copy_n(bytes.data(), bytes.size(),
              bus_.resolve(address, bytes.size(), true).host_at(address));
}

// The hosts share this thread, so no barrier is needed.
void SoftChip::announce(BusAddress address, std::uint64_t word) {
  if (events_.probe != nullptr) events_.probe->announced(address, word);
  store<std::uint64_t>(bus_.resolve(address, sizeof word, true).host_at(address), word);
  kernel_.on_announcement(address);
}

NamedValues SoftChip::counters(std::uint32_t contexts) const {
  return joined(
      {send_.counters().values(), receive_counters_.values(contexts), kernel_.counters().values()});
}

NamedValues SoftChip::zero_counters(std::uint32_t contexts) {
  return joined(
      {SendCounters{}.values(), ReceiveCounters{}.values(contexts), KernelCounters{}.values()});
}

}  // namespace hfisim::soft
