// Cuts payloads into packets exactly as the kernel will, and so can trim a block after a NAK:
// the post-processing of GBN-21, GBN-22 and TID-28.
#pragma once

#include <cstdint>
#include <span>

#include "hfisim/host/psm/block.h"

namespace hfisim::psm {

/// Gives an EAGER or LONG_DATA block its payload, which lies `offset_bytes` into the message.
/// A lone packet that is not whole dwords starts up to 3 bytes early instead (GBN-22, WK-22).
void fill_eager(Block& block, ConstBytes payload, std::uint32_t offset_bytes,
                std::uint32_t fragment_bytes);

/// The packets of a window that are still to come (TID-11).
class TidCursor {
 public:
  /// `tidinfo` covers the payload, from `entry_offset_bytes` into its first entry.
  TidCursor(ConstBytes payload, std::span<const std::uint32_t> tidinfo,
            std::uint32_t entry_offset_bytes, std::uint32_t fragment_bytes,
            std::uint32_t window_offset_bytes = 0);

  [[nodiscard]] bool at_end() const { return payload_.empty(); }
  [[nodiscard]] std::uint32_t next_packet_bytes() const;
  void skip_packet();
  /// Moves up to `most_packets` into an EXPTID block, and addresses the first (TID-12).
  void fill(Block& block, std::uint32_t most_packets);

 private:
  ConstBytes payload_;
  std::span<const std::uint32_t> tidinfo_;
  std::uint32_t entry_offset_bytes_;
  std::uint32_t fragment_bytes_;
  std::uint32_t window_offset_bytes_;
};

/// Drops the block's first `packets`, which must leave at least one.
void trim(Block& block, std::uint32_t packets, std::uint32_t fragment_bytes);

}  // namespace hfisim::psm
