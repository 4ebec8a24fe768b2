#include "hfisim/host/psm/block_pool.h"

namespace hfisim::psm {

void BlockPool::request(BlockUser& user, std::uint64_t& waits) {
  if (user.link_.linked() || (waiting_.empty() && user.queue_blocks())) return;
  ++waits;
  waiting_.push_back(user.link_);
}

Block& BlockPool::take(const Header& header) { return blocks_.make(header); }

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
  blocks_.release(block);
  if (owner != nullptr) owner->on_block_released();
}

}  // namespace hfisim::psm
