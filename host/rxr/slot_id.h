// A tx_id or rx_id: a slot number, and above it the slot's generation (RXR-35, RXR-W2).
// No id is 0.
#pragma once

#include <cstdint>

#include "hfisim/host/common/handle_code.h"

namespace hfisim::rxr {

using SlotId = HandleCode<22, 10, 1>;

/// How many slots of a table the application may fill, and how many its peers.
inline constexpr std::size_t kMostSlots = SlotId::Index::kMax / 2;

/// Null unless the id is live, and its operation is with that peer.
template <class T, class Peer>
T* find_slot(const Pool<T>& table, std::uint64_t id, const Peer& peer) {
  T* const item = SlotId::find(table, id);
  return item != nullptr && &item->peer == &peer ? item : nullptr;
}

}  // namespace hfisim::rxr
