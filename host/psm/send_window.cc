#include "hfisim/host/psm/send_window.h"

#include <algorithm>
#include <utility>

#include "hfisim/host/psm/bins.h"

namespace hfisim::psm {
namespace {

// Half the sequence space, so that no answer is ambiguous, whatever a peer grants.
constexpr std::uint32_t kMostPacketsPerBlock = 1024;
constexpr std::uint32_t kLongestHeaderInterval = 16;

}  // namespace

SendWindow::SendWindow(SendPath& path, WindowListener& listener, SendRequest& request,
                       const Header& cts, const Grant& grant, TidList tidinfo, ConstBytes data)
    : path_(path),
      listener_(listener),
      request_(request),
      route_(request.peer().route),
      message_flow_(request.peer().receiving[cts.get<bth::Flow>()]),
      rd_(FirstDescriptor::get(cts)),
      first_(path.context.tidflow_psn(cts.get<field::WindowPsn>())),
      tidinfo_(std::move(tidinfo)),
      cursor_(data.subspan(grant.head_bytes, grant.tid_bytes()), tidinfo_, grant.entry_offset_bytes,
              route_.fragment_bytes(path.context.bulk_flow)),
      header_(route_.header(Opcode::kExpTid, rd_.index)) {
  header_.set<kdeth::Sh>(1).set<field::RdGenc>(rd_.reuse);
  set_inline_bytes(header_, field::kWindowHead, data.first(grant.head_bytes));
  set_inline_bytes(header_, field::kWindowTail, data.last(grant.tail_bytes));
}

void SendWindow::start() {
  FirstDescriptor::set(header_, handle());
  const SendFlow::Window window{rd_, handle(), first_.generation, message_flow_};
  flow_.emplace(path_, route_, window, first_.sequence);
  path_.blocks.request(*this, path_.context.counters.scb_exp_unavail_cnt);
}

bool SendWindow::queue_blocks() {
  while (!cursor_.at_end()) {
    if (!path_.blocks.available()) {
      COVER(path_.context.events, bins::kWait, "block_for_window");
      return false;
    }
    queue_block();
  }
  return true;
}

// TID-14 to TID-16.
void SendWindow::queue_block() {
  const bool by_pio = path_.context.bulk_flow == kPioFlow;
  const bool hides_ecc_errors = cursor_.next_packet_bytes() <= kdeth::kErratumPayloadBytes;
  Block& block = path_.blocks.take(header_);
  cursor_.fill(block, by_pio || hides_ecc_errors ? 1 : kMostPacketsPerBlock);
  packets_ += block.packets;
  if (hides_ecc_errors) block.header.set<kdeth::Sh>(0);
  if (block.packets == 1 && (cursor_.at_end() || (by_pio && packets_ % header_interval() == 0))) {
    request_ack(block.header);
  }
  COVER(path_.context.events, bins::kWindowBlock, !by_pio,
        {{block.packets > 1, "several_packets"},
         {hides_ecc_errors, "erratum_size"},
         {block.header.get<kdeth::Sh>() != 0, "suppressed"},
         "asks_for_ack"});
  block.owner = this;
  ++holds_;
  flow_->queue(block);
}

std::uint32_t SendWindow::header_interval() const {
  const Config& config = path_.context.config;
  const std::uint32_t wanted = config.header_interval.value_or(
      std::min(kLongestHeaderInterval, route_.window_bytes() / route_.fragment_bytes(kPioFlow)));
  return std::max(1U, std::min(wanted, config.flow_credits / 4));
}

void SendWindow::end() {
  if (std::exchange(ended_, true)) return;
  stop_waiting_for_blocks();
  if (flow_) flow_->reset();
  on_block_released();
}

void SendWindow::on_block_released() {
  if (--holds_ == 0) listener_.on_window_closed(*this);
}

}  // namespace hfisim::psm
