#include "hfisim/model/logic/send/pio_context.h"

#include <algorithm>

#include "hfisim/model/logic/hfi_bins.h"

namespace hfisim {
namespace {

/// What the PBC claims, itself included.
std::uint32_t claimed_bytes(std::uint64_t control) {
  return std::max(pbc::LengthDws::get(control) * kDwordBytes, pbc::kBytes);
}

std::uint32_t claimed_blocks(std::uint64_t control) {
  return divide_up(claimed_bytes(control), pio::kBlockBytes);
}

}  // namespace

void PioContext::restart(std::uint32_t blocks, std::uint32_t threshold_blocks,
                         pio::BlockCount freed) {
  discard_packets();
  blocks_ = std::min(blocks, pio::kMaxCredits);
  threshold_blocks_ = threshold_blocks;
  halt_cause_ = HaltCause::kNone;
  next_block_ = used_blocks_ = unreported_blocks_ = 0;
  freed_ = freed;
}

HaltCause PioContext::write(std::uint32_t offset, bool start_of_packet, ConstBytes bytes) {
  if (blocks_ == 0) return HaltCause::kNone;
  if (halt_cause_ != HaltCause::kNone) {
    if (start_of_packet && offset % pio::kBlockBytes == 0) {
      ++lost_packets_;
      COVER(events_, bins::kHaltLoss, "later_packet");
    }
    return HaltCause::kNone;
  }
  const HaltCause cause = fill(offset, start_of_packet, bytes);
  if (cause != HaltCause::kNone) halt(cause);
  return cause;
}

HaltCause PioContext::fill(std::uint32_t offset, bool start_of_packet, ConstBytes bytes) {
  if (offset + bytes.size() > blocks_ * pio::kBlockBytes) return HaltCause::kOutOfBounds;
  if (offset % kWordBytes != 0 || bytes.size() % kWordBytes != 0) {
    return HaltCause::kCrossesBoundary;
  }
  if (bytes.empty()) return HaltCause::kNone;
  if (offset / pio::kBlockBytes != next_block_ || start_of_packet != (missing_blocks_ == 0)) {
    return HaltCause::kInconsistentStart;
  }
  std::uint32_t in_block = offset % pio::kBlockBytes;
  const std::size_t blocks = divide_up(in_block + bytes.size(), pio::kBlockBytes);
  if (blocks > (start_of_packet ? 1 : missing_blocks_)) return HaltCause::kCrossesBoundary;
  if (used_blocks_ + blocks > blocks_) return HaltCause::kOverflow;

  while (!bytes.empty()) {
    std::size_t taken = bytes.size() - bytes.size() % pio::kBlockBytes;
    if (in_block == 0 && taken != 0) {
      accept_blocks(bytes.first(taken));
    } else {
      taken = std::min<std::size_t>(bytes.size(), pio::kBlockBytes - in_block);
      accept_words(in_block, bytes.first(taken));
      // The write runs on into the next block while this one still has a hole.
      if (partial_words_ != 0 && taken < bytes.size()) return HaltCause::kCrossesBoundary;
    }
    bytes = bytes.subspan(taken);
    in_block = 0;
  }
  return HaltCause::kNone;
}

void PioContext::accept_words(std::uint32_t offset_in_block, ConstBytes words) {
  constexpr std::uint32_t kEveryWord = (1U << pio::kBlockBytes / kWordBytes) - 1;
  std::ranges::copy(words, partial_block_.begin() + offset_in_block);
  partial_words_ |= ((1U << words.size() / kWordBytes) - 1) << offset_in_block / kWordBytes;
  if (partial_words_ == kEveryWord) accept_blocks(partial_block_);
}

void PioContext::accept_blocks(ConstBytes blocks) {
  const auto count = static_cast<std::uint32_t>(blocks.size() / pio::kBlockBytes);
  if (missing_blocks_ == 0) {
    open_.pbc = load<std::uint64_t>(blocks.data());
    open_.packet = pool_.make(claimed_bytes(open_.pbc) - pbc::kBytes);
    open_bytes_ = 0;
    missing_blocks_ = claimed_blocks(open_.pbc);
    blocks = blocks.subspan(pbc::kBytes);
  }
  const Bytes room = open_.packet->bytes().subspan(open_bytes_);
  const ConstBytes unpadded = blocks.first(std::min(blocks.size(), room.size()));
  std::copy_n(unpadded.data(), unpadded.size(), room.data());
  open_bytes_ += static_cast<std::uint32_t>(unpadded.size());

  partial_words_ = 0;
  next_block_ = (next_block_ + count) % blocks_;
  used_blocks_ += count;
  missing_blocks_ -= count;
  if (next_block_ == 0)
    COVER(events_, bins::kWrap, {{missing_blocks_ == 0, "pio_ring"}, "pio_ring_in_packet"});
  if (used_blocks_ == blocks_) COVER(events_, bins::kCredits, "ring_full");
  if (missing_blocks_ == 0) complete_.push(std::move(open_));
}

RawPacket PioContext::pop() {
  RawPacket raw = complete_.pop();
  const std::uint32_t blocks = claimed_blocks(raw.pbc);
  used_blocks_ -= blocks;
  freed_ = freed_ + blocks;
  COVER(events_, bins::kWrap, {{freed_.value() < blocks, "pio_count"}});
  unreported_blocks_ += blocks;
  const std::uint64_t reasons = pio::DueToPbc::of(pbc::CreditReturn::get(raw.pbc)) |
                                pio::DueToThreshold::of(unreported_blocks_ >= threshold_blocks_);
  if (reasons != 0) report(reasons);
  return raw;
}

void PioContext::halt(HaltCause cause) {
  COVER(
      events_, bins::kHaltLoss,
      {{missing_blocks_ != 0, "half_written_packet"}, {has_packet(), "whole_packets"}, "nothing"});
  lost_packets_ += complete_.size() + (missing_blocks_ != 0 ? 1 : 0);
  discard_packets();
  halt_cause_ = cause;
  report(pio::DueToError::kMask);
}

void PioContext::discard_packets() {
  complete_.clear();
  open_ = {};
  missing_blocks_ = partial_words_ = 0;
}

void PioContext::report(std::uint64_t reasons) {
  unreported_blocks_ = 0;
  if (credit_address_ == 0) return;
  COVER(events_, bins::kCredits,
        {{pio::DueToError::get(reasons) != 0, "error"},
         {pio::DueToForce::get(reasons) != 0, "forced"},
         {pio::DueToThreshold::get(reasons) != 0, "threshold"},
         "pbc"});
  memory_.announce(credit_address_, pio::BlocksFreed::of(freed_.value()) |
                                        pio::Halted::of(halt_cause_ != HaltCause::kNone) | reasons);
}

}  // namespace hfisim
