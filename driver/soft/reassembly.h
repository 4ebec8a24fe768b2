// Puts one peer's packets together again from records that come in order.
#pragma once

#include <algorithm>
#include <utility>

#include "hfisim/driver/soft/datagram_format.h"

namespace hfisim::soft {

class Reassembly {
 public:
  /// The packet that this record completes, if any. One that continues nothing is ignored.
  [[nodiscard]] PacketPtr add(const Record& record, PacketPool& pool) {
    if (record.offset_bytes == 0) {
      packet_ = pool.make(record.packet_bytes);
      packet_->sideband = record.sideband;
    } else if (!packet_ || record.offset_bytes != filled_bytes_ ||
               record.packet_bytes != packet_->size()) {
      abandon();
      return nullptr;
    }
    std::copy_n(record.bytes.data(), record.bytes.size(),
                packet_->bytes().subspan(record.offset_bytes).data());
    filled_bytes_ = record.offset_bytes + record.bytes.size();
    return filled_bytes_ == packet_->size() ? std::move(packet_) : nullptr;
  }

  /// Call it at every gap: the next piece to come may be another packet's.
  void abandon() { packet_.reset(); }
  [[nodiscard]] bool awaits_pieces() const { return packet_ != nullptr; }

 private:
  PacketPtr packet_;
  std::size_t filled_bytes_ = 0;
};

}  // namespace hfisim::soft
