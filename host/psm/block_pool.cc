#include "hfisim/host/psm/block_pool.h"

namespace hfisim::psm {

void BlockPool::request(BlockUser& user, std::uint64_t& waits) {
  if (user.link_.linked() || (waiting_.empty() && user.queue_blocks())) return;
  ++waits;
  waiting_.push_back(user.link_);
}

Block& BlockPool::take(const Header& header) { return blocks_.make(header); }

bool BlockPool::bounce(Block& block) {
  constexpr std::size_t kBounceBufferBytes = 8192;
  const std::size_t length = block.payload.size();
  if (length > kBounceBufferBytes || bounced_ == context_.config.bounce_buffers) return false;
  block.storage = context_.buffers.take(length);
  context_.copy(block.payload, block.storage.bytes());
  block.payload = block.storage.bytes().first(length);
  block.bounced = true;
  ++bounced_;
  ++context_.counters.bounced_sends;
  return true;
}

bool BlockPool::dma_reads(Block& block) {
  if (block.dma && context_.driver.sdma_done(*block.dma)) block.dma.reset();
  return block.dma.has_value();
}

void BlockPool::release(Block& block) {
  if (dma_reads(block)) {
    ++context_.counters.writev_compl_delay;
    draining_.push_back(block.link);
  } else {
    free(block);
  }
}

void BlockPool::progress() {
  for (Block& block : draining_) {
    if (!dma_reads(block)) free(block);
  }
  while (!waiting_.empty() && available()) {
    BlockUser& user = *waiting_.front();
    user.link_.unlink();
    if (!user.queue_blocks()) waiting_.push_front(user.link_);
  }
}

void BlockPool::free(Block& block) {
  BlockOwner* owner = block.owner;
  if (block.bounced) --bounced_;
  blocks_.release(block);
  if (owner != nullptr) owner->on_block_released();
}

}  // namespace hfisim::psm
