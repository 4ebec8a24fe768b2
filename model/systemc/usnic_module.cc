#include "hfisim/model/systemc/usnic_module.h"

#include <utility>

namespace hfisim {

namespace vic = usnic::reg;

UsnicModule::UsnicModule(const sc_core::sc_module_name& name, PacketPool& packets,
                         EventSink& events, const UsnicOptions& options)
    : sc_module(name),
      probe_(events.probe),
      queue_pairs_(options.queue_pairs),
      pipeline_(whole_clocks(options.timing.pipeline)),
      bus_round_trip_(2 * whole_clocks(options.timing.bus.latency)),
      link_buffer_bytes_(options.timing.link_buffer_bytes),
      host_(registers, *this, dma, options.timing.bus, options.dma, options.on_completion),
      device_(options.number, options.queue_pairs, packets, *this, events),
      dma_reads_(options.timing.bus.bits_per_second),
      timer_(
          "pump",
          [this] {
            pump_receives();
            pump_sends();
          },
          options.dma) {}

void UsnicModule::end_of_elaboration() { link->attach(*this, link_buffer_bytes_); }

void UsnicModule::set_send_stalled(bool stalled) {
  is_send_stalled_ = stalled;
  timer_.ring_by(clock_now());
}

void UsnicModule::set_receive_stalled(bool stalled) {
  is_receive_stalled_ = stalled;
  timer_.ring_by(clock_now());
}

bool UsnicModule::has_come(CoreClocks time) {
  if (time <= clock_now()) return true;
  timer_.ring_by(time);
  return false;
}

void UsnicModule::trace_rings(std::uint32_t queue) {
  for (const auto& [block, gauge] : {std::pair{vic::Block::kWork, Gauge::kSendRing},
                                     std::pair{vic::Block::kReceive, Gauge::kReceiveRing}}) {
    const std::uint32_t ring = vic::address(block, queue, 0);
    if (device_.read(ring + vic::kRunning) == 0) continue;
    const std::uint64_t most = device_.read(ring + vic::kRingSize) - 1;
    const std::uint64_t posted =
        device_.read(ring + vic::kPostedIndex) - device_.read(ring + vic::kFetchIndex);
    probe_->level(gauge, queue, posted & most, most);
  }
}

void UsnicModule::on_packet(PacketPtr packet) {
  if (probe_ != nullptr) probe_->arrived();
  timer_.ring_by(incoming_.push({clock_now() + pipeline_, std::move(packet)}).ready);
}

void UsnicModule::pump_receives() {
  while (!is_receive_stalled_ && !incoming_.empty() && has_come(incoming_.front().ready)) {
    PacketPtr frame = incoming_.pop().frame;
    frame_written_at_.reset();
    frame_id_ = frame->sideband.provenance.serial;
    probe_ == nullptr ? device_.receive(*frame) : receive_traced(*frame);
    link->release(frame->size(), frame_written_at_.value_or(clock_now()));
    if (frame_written_at_) host_.lane().keep_until_landed(std::move(frame));
  }
}

void UsnicModule::receive_traced(const Packet& frame) {
  const std::uint64_t sound_before = device_.counters().rx_frames_ok;
  probe_->begin_receive(frame.bytes(), frame.sideband.provenance);
  device_.receive(frame);
  // A wrong UDP checksum counts as sound, though the completion tells of it.
  const bool is_sound =
      device_.counters().rx_frames_ok != sound_before && !frame.sideband.provenance.damaged;
  const Reception if_written = is_sound ? Reception::kDelivered : Reception::kFlagged;
  probe_->end_receive(frame_written_at_ ? if_written : Reception::kDiscarded,
                      frame_written_at_.value_or(clock_now()) - clock_now());
  for (std::uint32_t queue = 0; queue < queue_pairs_; ++queue) trace_rings(queue);
}

void UsnicModule::pump_sends() {
  while (!is_send_stalled_ && (outgoing_.frame || fetch()) && has_come(outgoing_.ready)) {
    const CoreClocks now = clock_now();
    const CoreClocks start = link->earliest_send(outgoing_.frame->size(), now);
    if (start == kNotYetKnown || !has_come(start)) return;
    const Packet* const sent = outgoing_.frame.get();
    const CoreClocks end = link->send(std::move(outgoing_.frame), now);
    if (probe_ != nullptr) probe_->launched(sent, 0, end - now);
  }
}

bool UsnicModule::fetch() {
  while (!doorbells_.empty() && has_come(doorbells_.front().ready)) {
    const Doorbell doorbell = doorbells_.front();
    if (PacketPtr frame = device_.take_frame(doorbell.queue, doorbell.index)) {
      outgoing_ = {dma_reads_.book(frame->size(), clock_now()), std::move(frame)};
      if (probe_ != nullptr) trace_rings(doorbell.queue);
      return true;
    }
    doorbells_.pop();
  }
  return false;
}

tlm::tlm_response_status UsnicModule::check(std::uint64_t address, std::size_t length,
                                            bool /*is_write*/) const {
  if (!device_.is_register(address)) return tlm::TLM_ADDRESS_ERROR_RESPONSE;
  return length == kDwordBytes || length == vic::kSlotBytes ? tlm::TLM_OK_RESPONSE
                                                            : tlm::TLM_BURST_ERROR_RESPONSE;
}

void UsnicModule::write(std::uint32_t address, ConstBytes bytes) {
  const std::uint64_t value = bytes.size() == kDwordBytes ? load<std::uint32_t>(bytes.data())
                                                          : load<std::uint64_t>(bytes.data());
  device_.write(address, value);

  const std::uint32_t queue = vic::Number::get(address);
  if (probe_ != nullptr && queue < queue_pairs_) trace_rings(queue);
  const std::uint32_t posted_index = vic::address(vic::Block::kWork, queue, vic::kPostedIndex);
  if (address != posted_index && address != vic::address(vic::Block::kWork, queue, vic::kEnable)) {
    return;
  }
  // With a hint (VIC-2), the buffer is read together with its descriptor rather than after it.
  const int round_trips = usnic::doorbell::Lines::get(value) != 0 ? 1 : 2;
  const CoreClocks ready = clock_now() + round_trips * bus_round_trip_ + pipeline_;
  if (probe_ != nullptr && doorbells_.empty() && !outgoing_.frame) probe_->woke(0);
  doorbells_.push({ready, queue, static_cast<std::uint32_t>(device_.read(posted_index))});
  timer_.ring_by(ready);
}

void UsnicModule::write(BusAddress address, ConstBytes bytes) {
  frame_written_at_ = host_.lane().begin_burst(bytes.size());
  host_.lane().add({Transfer::kBytes, address, frame_id_, bytes});
}

void UsnicModule::write_completion(BusAddress address, const usnic::Entry& completion) {
  constexpr std::size_t kHalf = usnic::kEntryBytes / 2;
  BusLane& lane = host_.lane();
  lane.begin_burst(usnic::kEntryBytes);
  lane.add({Transfer::kWord, address, load<std::uint64_t>(completion.data())});
  lane.add({Transfer::kAnnouncement, address + kHalf, load<std::uint64_t>(&completion[kHalf])});
}

}  // namespace hfisim
