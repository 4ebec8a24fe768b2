// A send control block: one stored header and a reference to its payload, kept until it is
// acknowledged. With DMA it stands for several packets, which the kernel cuts from it (GBN-8).
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "hfisim/base/time.h"
#include "hfisim/driver/api/hfi_driver.h"
#include "hfisim/host/common/buffer_pool.h"
#include "hfisim/host/common/linked_list.h"
#include "hfisim/host/common/pool.h"

namespace hfisim::psm {

class BlockOwner {
 public:
  /// Nothing reads the payload of one of its blocks any more. It may destroy the owner.
  virtual void on_block_released() = 0;

 protected:
  ~BlockOwner() = default;
};

struct Block : Pooled {
  explicit Block(const Header& first) : header(first) {}

  /// The first packet's. Its flow writes the PSN each time that it sends the block.
  Header header;
  ConstBytes payload;
  std::uint32_t packets = 1;
  /// For EXPTID, the entries from the first packet's on.
  std::span<const std::uint32_t> tidinfo;
  BlockOwner* owner = nullptr;
  /// Holds a payload that belongs to no application buffer.
  Buffer storage;
  /// The storage counts as a bounce buffer (MQ-9).
  bool bounced = false;
  bool was_trimmed = false;

  /// How many packets its flow queued before the first of these. Unlike a PSN, it never wraps.
  std::uint64_t position = 0;
  std::optional<SdmaTicket> dma;
  Duration timeout{};
  Instant deadline;
  Link<Block> link{this};

  [[nodiscard]] std::uint64_t end_position() const { return position + packets; }
};

}  // namespace hfisim::psm
