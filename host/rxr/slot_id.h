// A tx_id or rx_id: a slot number, and above it the slot's generation (RXR-35, RXR-W2).
// No id is 0.
#pragma once

#include <cstdint>

#include "hfisim/base/field.h"
#include "hfisim/host/common/pool.h"

namespace hfisim::rxr {

using SlotNumber = Field<0, 22>;
using SlotGeneration = Field<22, 10>;

/// How many slots of a table the application may fill, and how many its peers.
inline constexpr std::size_t kMostSlots = SlotNumber::kMax / 2;

inline std::uint32_t slot_id(const Pooled& item) {
  return static_cast<std::uint32_t>(SlotNumber::of(item.handle().index + 1) |
                                    SlotGeneration::of(item.handle().reuse));
}

/// Null unless the id is live, and its operation is with that peer.
template <class T, class Peer>
T* find_slot(const Pool<T>& table, std::uint64_t id, const Peer& peer) {
  T* const item =
      table.find({SlotNumber::get(id) - 1, SlotGeneration::get(id)}, SlotGeneration::kMax);
  return item != nullptr && &item->peer == &peer ? item : nullptr;
}

}  // namespace hfisim::rxr
