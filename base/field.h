// Bit fields of a register word or of a packet. Setting a field masks the value to its width.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "hfisim/base/bytes.h"

namespace hfisim {

template <unsigned Lsb, unsigned Width>
struct Field {
  static_assert(Width > 0 && Width < 64 && Lsb + Width <= 64);
  using Value = std::conditional_t<(Width <= 32), std::uint32_t, std::uint64_t>;
  static constexpr Value kMax = (std::uint64_t{1} << Width) - 1;
  static constexpr std::uint64_t kMask = std::uint64_t{kMax} << Lsb;

  static constexpr Value get(std::uint64_t word) { return static_cast<Value>(word >> Lsb) & kMax; }
  /// A word in which only this field is set.
  static constexpr std::uint64_t of(std::uint64_t value) { return (value & kMax) << Lsb; }
  /// `word` with this field replaced.
  static constexpr std::uint64_t with(std::uint64_t word, std::uint64_t value) {
    return (word & ~kMask) | of(value);
  }
};

/// A field of the `Word` that starts `Offset` bytes into a packet.
template <std::size_t Offset, class Word, std::endian Order, unsigned Lsb = 0,
          unsigned Width = 8 * sizeof(Word)>
struct WireField {
  using Bits = Field<Lsb, Width>;
  static constexpr std::size_t kEnd = Offset + sizeof(Word);

  static Bits::Value get(const std::uint8_t* packet) {
    return Bits::get(load<Word, Order>(packet + Offset));
  }
  static void set(std::uint8_t* packet, std::uint64_t value) {
    const Word word = load<Word, Order>(packet + Offset);
    store<Word, Order>(packet + Offset, static_cast<Word>(Bits::with(word, value)));
  }
};

template <std::size_t Offset, unsigned Lsb = 0, unsigned Width = 16>
using Be16 = WireField<Offset, std::uint16_t, std::endian::big, Lsb, Width>;
template <std::size_t Offset, unsigned Lsb = 0, unsigned Width = 32>
using Be32 = WireField<Offset, std::uint32_t, std::endian::big, Lsb, Width>;
template <std::size_t Offset, unsigned Lsb = 0, unsigned Width = 16>
using Le16 = WireField<Offset, std::uint16_t, std::endian::little, Lsb, Width>;
template <std::size_t Offset, unsigned Lsb = 0, unsigned Width = 32>
using Le32 = WireField<Offset, std::uint32_t, std::endian::little, Lsb, Width>;

}  // namespace hfisim
