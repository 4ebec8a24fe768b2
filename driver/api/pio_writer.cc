#include "hfisim/driver/api/pio_writer.h"

#include <algorithm>

#include "hfisim/base/errors.h"
#include "hfisim/driver/api/acquire.h"
#include "hfisim/driver/api/user_pbc.h"

namespace hfisim {

PioWriter::PioWriter(HfiPort& port, PioCursor& cursor)
    : port_(port),
      credit_word_(port.mappings().credit_word),
      ring_blocks_(port.info().pio_credits),
      max_payload_bytes_(
          std::min(port.info().mtu_bytes, (ring_blocks_ / 2 - 1) * pio::kBlockBytes)),
      cursor_(cursor) {
  ensure(ring_blocks_ >= 2 && ring_blocks_ <= pio::kMaxCredits, "a PIO ring has 2 to 2047 blocks");
  // The kernel has started a shared cursor, which another process may have moved since.
  if (port.mappings().shared == nullptr) {
    cursor_.written = pio::BlockCount{pio::BlocksFreed::get(load_acquire(credit_word_))};
  }
}

bool PioWriter::is_halted() const { return pio::Halted::get(load_acquire(credit_word_)) != 0; }

void PioWriter::reset_if_halted() {
  if (!is_halted()) return;
  const ContextLock lock(port_, SharedPart::kPio);
  if (!is_halted()) return;  // another process got there first
  port_.reset_send_context();
  cursor_ = {};
}

std::uint32_t PioWriter::free_blocks() const {
  const std::uint64_t credits = load_acquire(credit_word_);
  if (pio::Halted::get(credits) != 0) return 0;
  const std::uint32_t used =
      cursor_.written.steps_from(pio::BlockCount{pio::BlocksFreed::get(credits)});
  ensure(used <= ring_blocks_, "the NIC frees only blocks that were written");
  return ring_blocks_ - used;
}

bool PioWriter::send(const Header& header, ConstBytes payload, std::uint16_t rate_clocks) {
  ensure(payload.size() <= max_payload_bytes_, "a PIO payload fits half the ring and the MTU");
  const auto payload_bytes = static_cast<std::uint32_t>(payload.size());
  ensure(header.get<lrh::PktLen>() == lrh::length_dwords(payload_bytes),
         "PktLen matches the payload");

  reset_if_halted();
  const ContextLock lock(port_, SharedPart::kPio);
  const std::uint32_t blocks = pio::blocks(payload_bytes);
  const std::uint32_t free = free_blocks();
  if (free < blocks) return false;

  // The NIC may hold credits back for ever below its threshold. If the next packet might not fit,
  // this one asks for them.
  const bool running_low = free - blocks < pio::blocks(max_payload_bytes_);
  const std::uint64_t control =
      user_pbc(port_.info(), header, rate_clocks) | pbc::CreditReturn::of(running_low);
  port_.write_pio(cursor_.next_block, control, header, payload);
  cursor_.written = cursor_.written + blocks;
  cursor_.next_block += blocks;
  if (cursor_.next_block >= ring_blocks_) cursor_.next_block -= ring_blocks_;
  return true;
}

}  // namespace hfisim
