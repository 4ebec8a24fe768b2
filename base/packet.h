// A whole packet in transit, moved by handle and recycled through a pool.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "hfisim/base/bytes.h"

namespace hfisim {

/// What the checkers and traces know of a packet. No NIC or host looks at it.
struct Provenance {
  std::uint64_t serial = 0;  ///< counts a run's packets from 1; 0 for one made by hand
  std::uint32_t src = 0;     ///< nodes
  std::uint32_t dst = 0;
  bool damaged = false;   ///< in a way that its receiver notices
  bool tampered = false;  ///< changed or made in a way that it may not
};

/// What travels with a packet without being among its bytes.
struct Sideband {
  /// The sending NIC's number and send context.
  std::uint32_t source_nic = 0;
  std::uint32_t source_context = 0;
  /// The link-level CRC. While absent, the bytes are as sent and the CRC counts as right.
  std::optional<std::uint32_t> crc;
  bool sc4 = false;                 ///< bit 4 of the service channel
  bool ended_bad = false;           ///< the receiver reports DcErr
  bool link_uncorrectable = false;  ///< the receiver reports DcUncErr
  bool ecc_error = false;           ///< the receiver reports EccErr
  Provenance provenance;
};

/// Header and payload, without the link-level CRC.
class Packet {
 public:
  [[nodiscard]] Bytes bytes() { return {storage_.data(), size_}; }
  [[nodiscard]] ConstBytes bytes() const { return {storage_.data(), size_}; }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Keeps the leading bytes. Bytes that it adds hold leftovers, and the caller must fill them.
  void resize(std::size_t size) {
    if (size > storage_.size()) storage_.resize(size);
    size_ = size;
  }

  Sideband sideband;

 private:
  std::vector<std::uint8_t> storage_;
  std::size_t size_ = 0;
};

class PacketPool;

struct ReturnToPool {
  PacketPool* pool = nullptr;
  void operator()(Packet* packet) const noexcept;
};

using PacketPtr = std::unique_ptr<Packet, ReturnToPool>;

/// Must outlive its packets. It allocates nothing once it has seen the run's peak load.
class PacketPool {
 public:
  /// A packet of `size` unspecified bytes, with a cleared sideband.
  [[nodiscard]] PacketPtr make(std::size_t size);
  [[nodiscard]] PacketPtr make(ConstBytes bytes);
  [[nodiscard]] PacketPtr clone(const Packet& packet);
  /// Packets that exist anywhere. Zero means that the fabric has drained.
  [[nodiscard]] std::size_t in_use() const { return all_.size() - free_.size(); }

 private:
  friend ReturnToPool;
  std::vector<std::unique_ptr<Packet>> all_;
  std::vector<Packet*> free_;
};

}  // namespace hfisim
