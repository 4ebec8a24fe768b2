// Optional: one-sided operations. Each names 1 to kMaxRemoteRanges ranges, as long in all as its
// local buffers, and the list is copied. If the target refuses any of them, it touches no memory
// and the operation completes as kDenied. Otherwise its completion has the length in
// `length_bytes`.
#pragma once

#include <cstdint>
#include <span>

#include "hfisim/host/common/endpoint.h"
#include "hfisim/host/common/memory_keys.h"

namespace hfisim {

inline constexpr std::size_t kMaxRemoteRanges = 4;

class RemoteMemory {
 public:
  /// Where the application exposes its memory.
  [[nodiscard]] virtual MemoryKeys& keys() = 0;
  /// With remote data, the target gets a completion of kRemoteWrite once all the bytes are there.
  virtual void write(const Send& from, std::span<const RemoteRange> to, Instant now) = 0;
  virtual void read(const Receive& into, std::span<const RemoteRange> from, Instant now) = 0;

 protected:
  ~RemoteMemory() = default;
};

/// Both in libfabric's order.
enum class Datatype {
  kInt8,
  kUint8,
  kInt16,
  kUint16,
  kInt32,
  kUint32,
  kInt64,
  kUint64,
  kFloat,
  kDouble,
  kFloatComplex,
  kDoubleComplex,
  kLongDouble,
  kLongDoubleComplex,
};
enum class AtomicOp {
  kMin,
  kMax,
  kSum,
  kProduct,
  kLogicalOr,
  kLogicalAnd,
  kBitOr,
  kBitAnd,
  kLogicalXor,
  kBitXor,
  kRead,
  kWrite,
  // These store the operand if (compare value ? target) holds.
  kSwapIfEqual,
  kSwapIfNotEqual,
  kSwapIfLessOrEqual,
  kSwapIfLess,
  kSwapIfGreaterOrEqual,
  kSwapIfGreater,
  kMaskedSwap,
};

/// Integers wrap. Bit operations take integers alone, and those that order take no complex number.
/// Elements need not be aligned, and each range holds whole ones.
struct Atomic {
  OperationId id = 0;
  PeerId peer = 0;
  Datatype datatype = Datatype::kUint64;
  AtomicOp op = AtomicOp::kSum;
  ConstBytes operands;  ///< for kRead, only their length matters
  ConstBytes compare;   ///< for the swaps
  Bytes previous;       ///< what the target held; empty for no fetch, which kRead and swaps need
  std::span<const RemoteRange> target;
};

/// Atomics to one peer take effect exactly once, in the order posted.
class Atomics {
 public:
  /// The most that `operands` and `compare` may hold together, for a connected peer.
  [[nodiscard]] virtual std::size_t max_atomic_bytes(PeerId peer) const = 0;
  virtual void atomic(const Atomic& operation, Instant now) = 0;

 protected:
  ~Atomics() = default;
};

}  // namespace hfisim
