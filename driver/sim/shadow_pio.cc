#include "hfisim/driver/sim/shadow_pio.h"

#include <algorithm>
#include <atomic>
#include <random>
#include <utility>

#include "hfisim/base/layout/send.h"
#include "hfisim/base/layout/send_registers.h"

namespace hfisim {
namespace {

/// Not from the run's seed: a program that sent this word would stall for good.
std::uint64_t unguessable_word() {
  std::random_device entropy;
  return std::uint64_t{entropy()} << 32 | entropy();
}

std::span<std::uint64_t> words_of(Bytes bytes) {
  return {reinterpret_cast<std::uint64_t*>(bytes.data()), bytes.size() / sizeof(std::uint64_t)};
}

}  // namespace

ShadowPio::ShadowPio(std::uint32_t context, Bytes start_window, Bytes body_window)
    : context_(context),
      start_window_(start_window),
      body_window_(body_window),
      ring_blocks_(static_cast<std::uint32_t>(start_window.size() / pio::kBlockBytes)),
      unwritten_(unguessable_word()) {
  restart();
}

void ShadowPio::restart() {
  erase(start_window_);
  erase(body_window_);
  next_block_ = missing_blocks_ = 0;
}

// The credit word, which is stored with release ordering, later lets the host write here again.
void ShadowPio::erase(Bytes blocks) const { std::ranges::fill(words_of(blocks), unwritten_); }

// A host's stores come in any order, so every word is looked at.
bool ShadowPio::is_written(Bytes window, std::uint32_t block) const {
  return std::ranges::none_of(words_of(window.subspan(block * pio::kBlockBytes, pio::kBlockBytes)),
                              [this](std::uint64_t& word) {
                                return std::atomic_ref(word).load(std::memory_order_acquire) ==
                                       unwritten_;
                              });
}

bool ShadowPio::forward(BusLane& to_nic, PacketPool& packets) {
  std::uint32_t forwarded = 0;
  while (forwarded < ring_blocks_) {
    const bool is_start = missing_blocks_ == 0;
    const Bytes window = is_start ? start_window_ : body_window_;
    const std::uint32_t most = is_start ? 1 : std::min(missing_blocks_, ring_blocks_ - next_block_);
    std::uint32_t count = 0;
    while (count < most && is_written(window, next_block_ + count)) ++count;
    if (count == 0) break;

    const std::uint32_t offset = next_block_ * pio::kBlockBytes;
    const Bytes blocks = window.subspan(offset, count * pio::kBlockBytes);
    PacketPtr copy = packets.make(blocks);
    erase(blocks);
    if (is_start) {
      const std::uint32_t dwords = pbc::LengthDws::get(load<std::uint64_t>(copy->bytes().data()));
      missing_blocks_ = std::max(divide_up(dwords * kDwordBytes, pio::kBlockBytes), 1U);
    }
    to_nic.begin_burst(blocks.size());
    to_nic.add({Transfer::kBytes, reg::pio(context_, offset, is_start), 0, copy->bytes()});
    to_nic.keep_until_landed(std::move(copy));

    missing_blocks_ -= count;
    next_block_ = (next_block_ + count) % ring_blocks_;
    forwarded += count;
  }
  return forwarded != 0;
}

}  // namespace hfisim
