// The endpoint's blocks, the FIFO of senders that wait for one (PND-2), and the blocks that are
// finished with but that DMA still reads (GBN-15). A shortage only delays, and keeps the order.
#pragma once

#include "hfisim/host/psm/block.h"
#include "hfisim/host/psm/context.h"

namespace hfisim::psm {

class BlockUser {
 public:
  /// Queues blocks while the pool has any. True once it needs no more, and then it may have
  /// destroyed itself.
  virtual bool queue_blocks() = 0;

 protected:
  ~BlockUser() = default;
  void stop_waiting_for_blocks() { link_.unlink(); }

 private:
  friend class BlockPool;
  Link<BlockUser> link_{this};
};

class BlockPool {
 public:
  explicit BlockPool(Context& context) : context_(context) {}

  /// Serves the user now if it can, or else in its turn, counting that in `waits`.
  void request(BlockUser& user, std::uint64_t& waits);
  /// Serves it in its turn, from the next progress() on.
  void request_later(BlockUser& user) { waiting_.push_back(user.link_); }

  [[nodiscard]] bool available() const { return blocks_.in_use() < context_.config.blocks; }
  /// More than half of the blocks, or of the bounce buffers, are in use (GBN-6).
  [[nodiscard]] bool scarce() const {
    return 2 * blocks_.in_use() > context_.config.blocks ||
           2 * bounced_ > context_.config.bounce_buffers;
  }
  /// Never fails. Only a window's completion and an active message's reply take a block that is not
  /// available() (TID-34, AM-5).
  [[nodiscard]] Block& take(const Header& header);
  /// Gives the block its own copy of its payload. False if that fits no free bounce buffer.
  [[nodiscard]] bool bounce(Block& block);

  [[nodiscard]] bool dma_reads(Block& block);
  /// Frees the block and tells its owner, as soon as DMA no longer reads it.
  void release(Block& block);
  /// Frees the blocks that DMA has let go of, and serves the FIFO.
  void progress();

  [[nodiscard]] std::size_t in_use() const { return blocks_.in_use(); }
  [[nodiscard]] bool has_waiters() const { return !waiting_.empty(); }
  [[nodiscard]] bool waits_for_dma() const { return !draining_.empty(); }

 private:
  void free(Block& block);

  Context& context_;
  Pool<Block> blocks_;
  LinkedList<BlockUser> waiting_;
  LinkedList<Block> draining_;
  std::uint32_t bounced_ = 0;
};

}  // namespace hfisim::psm
