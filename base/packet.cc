#include "hfisim/base/packet.h"

#include <algorithm>

namespace hfisim {

void ReturnToPool::operator()(Packet* packet) const noexcept { pool->free_.push_back(packet); }

PacketPtr PacketPool::make(std::size_t size) {
  if (free_.empty()) {
    all_.push_back(std::make_unique<Packet>());
    free_.reserve(all_.capacity());  // so that returning a packet cannot throw
    free_.push_back(all_.back().get());
  }
  PacketPtr packet(free_.back(), ReturnToPool{this});
  free_.pop_back();
  packet->sideband = {};
  packet->resize(size);
  return packet;
}

PacketPtr PacketPool::make(ConstBytes bytes) {
  PacketPtr packet = make(bytes.size());
  std::copy_n(bytes.data(), bytes.size(), packet->bytes().data());
  return packet;
}

PacketPtr PacketPool::clone(const Packet& packet) {
  PacketPtr copy = make(packet.bytes());
  copy->sideband = packet.sideband;
  return copy;
}

}  // namespace hfisim
