#include "hfisim/host/rxr/arithmetic.h"

#include <array>
#include <complex>
#include <cstring>
#include <limits>
#include <type_traits>

namespace hfisim::rxr {
namespace {

template <class T>
T get(const std::uint8_t* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// An x87 long double fills 10 of its bytes. The rest of a result are junk, and would not replay.
template <class T>
void put(std::uint8_t* at, T value) {
  std::memcpy(at, &value,
              std::is_floating_point_v<T> && std::numeric_limits<T>::digits == 64 ? 10 : sizeof(T));
}
template <class T>
void put(std::uint8_t* at, std::complex<T> value) {
  put(at, value.real());
  put(at + sizeof(T), value.imag());
}

template <class T>
bool takes_operand(AtomicOp op, T target, T operand, T compare) {
  if constexpr (std::is_arithmetic_v<T>) {
    if (op == AtomicOp::kMin) return operand < target;
    if (op == AtomicOp::kMax) return operand > target;
    if (op == AtomicOp::kSwapIfLessOrEqual) return compare <= target;
    if (op == AtomicOp::kSwapIfLess) return compare < target;
    if (op == AtomicOp::kSwapIfGreaterOrEqual) return compare >= target;
    if (op == AtomicOp::kSwapIfGreater) return compare > target;
  }
  if (op == AtomicOp::kSwapIfEqual) return compare == target;
  if (op == AtomicOp::kSwapIfNotEqual) return compare != target;
  return op == AtomicOp::kWrite;
}

template <class T>
std::optional<T> computed(AtomicOp op, T target, T operand, T compare) {
  const bool has_target = target != T{};
  const bool has_operand = operand != T{};
  if (op == AtomicOp::kLogicalOr) return T(has_target || has_operand);
  if (op == AtomicOp::kLogicalAnd) return T(has_target && has_operand);
  if (op == AtomicOp::kLogicalXor) return T(has_target != has_operand);
  if constexpr (std::is_integral_v<T>) {
    // Unsigned, so that they wrap.
    using Bits = std::make_unsigned_t<T>;
    const std::uint64_t left = static_cast<Bits>(target);
    const std::uint64_t right = static_cast<Bits>(operand);
    const std::uint64_t mask = static_cast<Bits>(compare);
    if (op == AtomicOp::kSum) return static_cast<T>(left + right);
    if (op == AtomicOp::kProduct) return static_cast<T>(left * right);
    if (op == AtomicOp::kBitOr) return static_cast<T>(left | right);
    if (op == AtomicOp::kBitAnd) return static_cast<T>(left & right);
    if (op == AtomicOp::kBitXor) return static_cast<T>(left ^ right);
    if (op == AtomicOp::kMaskedSwap) return static_cast<T>((right & mask) | (left & ~mask));
  } else {
    if (op == AtomicOp::kSum) return target + operand;
    if (op == AtomicOp::kProduct) return target * operand;
  }
  return std::nullopt;
}

template <class T>
void apply_to(AtomicOp op, Bytes target, const std::uint8_t* operands,
              const std::uint8_t* compare) {
  for (std::size_t at = 0; at < target.size(); at += sizeof(T)) {
    const T old = get<T>(&target[at]);
    const T operand = get<T>(operands + at);
    const T other = is_swap(op) ? get<T>(compare + at) : T{};
    if (takes_operand(op, old, operand, other)) {
      std::memcpy(&target[at], operands + at, sizeof(T));
    } else if (const std::optional<T> result = computed(op, old, operand, other)) {
      put(&target[at], *result);
    }
  }
}

struct Element {
  std::size_t size_bytes;
  bool is_integer;
  bool is_ordered;
  decltype(&apply_to<int>) apply;
};

template <class... T>
constexpr std::array<Element, sizeof...(T)> elements() {
  return {Element{sizeof(T), std::is_integral_v<T>, std::is_arithmetic_v<T>, apply_to<T>}...};
}

/// In the order of Datatype.
constexpr auto kElements =
    elements<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
             std::int64_t, std::uint64_t, float, double, std::complex<float>, std::complex<double>,
             long double, std::complex<long double>>();

const Element& element(Datatype datatype) {
  return kElements.at(static_cast<std::size_t>(datatype));
}

}  // namespace

std::size_t element_bytes(Datatype datatype) { return element(datatype).size_bytes; }

bool is_defined(AtomicOp op, Datatype datatype) {
  switch (op) {
    case AtomicOp::kBitOr:
    case AtomicOp::kBitAnd:
    case AtomicOp::kBitXor:
    case AtomicOp::kMaskedSwap:
      return element(datatype).is_integer;
    case AtomicOp::kMin:
    case AtomicOp::kMax:
    case AtomicOp::kSwapIfLessOrEqual:
    case AtomicOp::kSwapIfLess:
    case AtomicOp::kSwapIfGreaterOrEqual:
    case AtomicOp::kSwapIfGreater:
      return element(datatype).is_ordered;
    default:
      return true;
  }
}

void apply(AtomicOp op, Datatype datatype, Bytes target, const std::uint8_t* operands,
           const std::uint8_t* compare) {
  element(datatype).apply(op, target, operands, compare);
}

}  // namespace hfisim::rxr
