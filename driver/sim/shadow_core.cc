#include "hfisim/driver/sim/shadow_core.h"

#include <atomic>
#include <utility>

#include "hfisim/base/errors.h"
#include "hfisim/base/layout/receive_registers.h"
#include "hfisim/base/layout/tid.h"

namespace hfisim {
namespace {

constexpr std::array<std::uint32_t, 2> kHeads{reg::kRcvHdrHead, reg::kRcvEgrIndexHead};

/// A host sets these bits to clear the status, so the page never shows them: a write of the value
/// that a flow already has can then be seen too.
constexpr std::uint64_t kStatus = tidflow::SeqMismatch::kMask | tidflow::GenMismatch::kMask;

}  // namespace

void ShadowCore::attach(std::uint32_t context, Bytes page) {
  context_ = context;
  page_ = page;
}

ReceiveCore& ShadowCore::core() {
  if (!core_) core_ = make_core_();
  return *core_;
}

std::uint64_t& ShadowCore::word(std::uint32_t offset) const {
  return *reinterpret_cast<std::uint64_t*>(&page_[offset]);
}

void ShadowCore::submit(const Arrival& arrival, CoreClocks /*now*/) { packets_.push(arrival); }

void ShadowCore::submit(const RegisterAccess& access, CoreClocks now) {
  accesses_.push({access});
  core().submit(access, now);
}

void ShadowCore::submit_own(std::uint32_t offset, std::optional<std::uint64_t> value,
                            CoreClocks now) {
  const RegisterAccess access{reg::user(context_, offset), value.has_value(), value.value_or(0)};
  accesses_.push({access, true});
  ++own_accesses_;
  if (probe_ != nullptr && value) probe_->register_written(access.address, *value);
  core().submit(access, now);
}

std::optional<CoreClocks> ShadowCore::advance(CoreClocks now, RetireSink& sink) {
  sink_ = &sink;
  for (;;) {
    const std::optional<CoreClocks> next = core().advance(now, *this);
    if (!step(now)) return next;
  }
}

bool ShadowCore::step(CoreClocks now) {
  if (packets_.empty() || own_accesses_ != 0 || stage_ == Stage::kInCore) return false;
  if (stage_ == Stage::kIdle) {
    stage_ = Stage::kApplying;
    if (!page_.empty()) apply_writes(now);
  } else if (stage_ == Stage::kApplying) {
    stage_ = Stage::kInCore;
    core().submit(packets_.front(), now);
  } else if (stage_ == Stage::kRetired) {
    stage_ = Stage::kReadingBack;
    if (!page_.empty() && delivery_.context == context_) read_back(now);
  } else {
    finish_packet();
  }
  return true;
}

void ShadowCore::apply_writes(CoreClocks now) {
  for (std::size_t head = 0; head < kHeads.size(); ++head) {
    const std::uint64_t value = std::atomic_ref(word(kHeads[head])).load();
    if (std::exchange(heads_[head], value) != value) submit_own(kHeads[head], value, now);
  }
  for (std::uint32_t flow = 0; flow < tidflow::kFlows; ++flow) {
    const std::atomic_ref shown(word(reg::tidflow(flow)));
    if (shown.load() == flows_[flow]) continue;
    const std::uint64_t written = shown.fetch_and(~kStatus);
    flows_[flow] = written & ~kStatus;
    submit_own(reg::tidflow(flow), written, now);
  }
}

void ShadowCore::read_back(CoreClocks now) {
  const Header& header = packets_.front().header;
  if (delivery_.entry) {
    submit_own(reg::kRcvHdrTail, std::nullopt, now);
    news_ = {.any = true, .urgent = news_.urgent || header.get<kdeth::Intr>() != 0};
  }
  if (header.get<kdeth::TidCtrl>() != tidinfo::kEager && !delivery_.events.fecn_diverted) {
    submit_own(reg::tidflow(header.get<bth::Flow>()), std::nullopt, now);
  } else if (header.payload_bytes() != 0) {
    submit_own(reg::kRcvEgrIndexTail, std::nullopt, now);
    submit_own(reg::kRcvEgrOffsetTail, std::nullopt, now);
  }
}

void ShadowCore::finish_packet() {
  stage_ = Stage::kIdle;
  packets_.pop();
  sink_->retire_packet(delivery_);
  while (!held_answers_.empty()) sink_->retire_access(held_answers_.pop());
}

void ShadowCore::retire_packet(const Delivery& delivery) {
  if (stage_ != Stage::kInCore) {
    throw CheckFailure("dma", "the receive core retires a packet it never had");
  }
  stage_ = Stage::kRetired;
  delivery_ = delivery;
}

void ShadowCore::retire_access(std::uint64_t read_value) {
  if (accesses_.empty()) {
    throw CheckFailure("bus", "the receive core retires a register access it never had");
  }
  const auto [access, is_own] = accesses_.pop();
  if (is_own) {
    --own_accesses_;
    if (!access.is_write && !page_.empty()) publish(access.address % reg::kUserStride, read_value);
  } else if (stage_ == Stage::kRetired || stage_ == Stage::kReadingBack) {
    held_answers_.push(read_value);
  } else {
    sink_->retire_access(read_value);
  }
}

void ShadowCore::publish(std::uint32_t offset, std::uint64_t value) {
  if (offset == reg::kRcvHdrTail) {
    header_tail_ = value;
  } else if (offset < reg::kRcvTidFlowTable) {
    std::atomic_ref(word(offset)).store(value);
  } else {
    // If the host has written meanwhile, its value stands, as a write posted behind the packet.
    std::uint64_t& known = flows_[(offset - reg::kRcvTidFlowTable) / reg::kBytes];
    std::uint64_t expected = known;
    if (std::atomic_ref(word(offset)).compare_exchange_strong(expected, value & ~kStatus)) {
      known = value & ~kStatus;
    }
  }
}

ShadowCore::News ShadowCore::publish_tail() {
  if (news_.any && !page_.empty()) std::atomic_ref(word(reg::kRcvHdrTail)).store(header_tail_);
  return std::exchange(news_, {});
}

}  // namespace hfisim
