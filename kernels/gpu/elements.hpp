// Each element type's way into the compute type, which is exact but for 64-bit integers, and its
// way out, which rounds once to nearest even. Every conversion is one of each.
#pragma once

#include "gpu/pack.hpp"
#include "plan/formats.hpp"

namespace bx::gpu {

// An element in the compute type: a real number, or a real and an imaginary part.
template <class Real, int Parts>
struct Value {
  Real part[Parts];
};

constexpr bool is_compute_type(Type type) {
  return type == Type::f32 || type == Type::f64 || type == Type::c64 || type == Type::c128;
}

template <Type T>
constexpr auto compute_zero() {
  if constexpr (real_bytes(T) == 8) {
    return 0.0;
  } else {
    return 0.0F;
  }
}

template <Type T>
using ValueOf = Value<decltype(compute_zero<T>()), parts_of(T)>;

// The top bit is the sign of the imaginary part. Only complex data is ever marked.
template <int Bytes>
BX_INLINE Pack<Bytes> conjugated(Pack<Bytes> bits, const Stage& term) {
  if constexpr (Bytes >= 8) bits.word[Pack<Bytes>::kWords - 1] ^= u32(term.conjugate) << 31;
  return bits;
}

// The other byte order, of a whole number or of each of its halves.
template <int Bytes>
BX_INLINE Pack<Bytes> reversed(Pack<Bytes> bits, bool in_halves) {
  const auto turned = [&](int w) {
    const u32 word = bits.word[w];
    return word << 24 | (word & 0xff00) << 8 | (word >> 8 & 0xff00) | word >> 24;
  };
  if constexpr (Bytes <= 4) {
    return {turned(0) >> (32 - 8 * Bytes)};
  } else if constexpr (Bytes == 8) {
    const u32 a = turned(0), b = turned(1);
    return {in_halves ? a : b, in_halves ? b : a};
  } else {
    const u32 a = turned(0), b = turned(1), c = turned(2), d = turned(3);
    return {in_halves ? b : d, in_halves ? a : c, in_halves ? d : b, in_halves ? c : a};
  }
}

template <Type T, class Item>
BX_INLINE ValueOf<T> widen(Pack<size_of(T)> bits) {
  const u32 word = bits.word[0];
  if constexpr (T == Type::f16) {
    return {Item::widen_half(word)};
  } else if constexpr (T == Type::bf16) {
    return {bit_cast<float>(word << 16)};
  } else if constexpr (T == Type::e5m2) {
    return {Item::widen_half(word << 8)};
  } else if constexpr (T == Type::e4m3) {
    const u32 size = (word & 0x7f) == 0x7f ? 0x7e00 : (word & 0x7f) << 7;
    return {Item::widen_half((word & 0x80) << 8 | size) * 256.0F};
  } else if constexpr (T == Type::e2m1) {
    return {widen_e2m1<float>(word)};
  } else if constexpr (T == Type::i4) {
    return {float(int(word) - 8)};
  } else if constexpr (T == Type::boolean) {
    return {word != 0 ? 1.0F : 0.0F};
  } else if constexpr (T == Type::u8 || T == Type::u16) {
    return {float(word)};
  } else if constexpr (T == Type::i8) {
    return {float(static_cast<signed char>(word))};
  } else if constexpr (T == Type::i16) {
    return {float(short(word))};
  } else if constexpr (T == Type::i32) {
    return {double(int(word))};
  } else if constexpr (T == Type::u32) {
    return {double(word)};
  } else if constexpr (is_among(kLongIntegers, T)) {
    return {widen_long<T, double>(bit_cast<u64>(bits))};
  } else if constexpr (T == Type::e8m0) {
    return {widen_e8m0<float>(word)};
  } else {
    static_assert(is_compute_type(T) || kHasConversion<T>);
    return bit_cast<ValueOf<T>>(bits);
  }
}

// Rounds to the float32 with an odd last bit, unless it is exact. That keeps all that a second
// rounding, to at most 22 bits, needs to know.
BX_INLINE float round_to_odd(double value) {
  const auto nearest = float(value);
  const double back = nearest;
  const bool went_up = value < 0 ? back < value : back > value;
  const bool is_inexact = back < value || back > value;
  return bit_cast<float>((bit_cast<u32>(nearest) - u32(went_up)) | u32(is_inexact));
}

BX_INLINE float round_to_odd(float value) { return value; }

template <Type T, class Item, class Real, int Parts>
BX_INLINE Pack<size_of(T)> narrow(Value<Real, Parts> value) {
  const Real real = value.part[0];
  if constexpr (T == Type::f16) {
    return {Item::round_to_half(round_to_odd(real))};
  } else if constexpr (T == Type::bf16) {
    return {Item::round_to_bfloat(round_to_odd(real))};
  } else if constexpr (T == Type::e4m3 || T == Type::e5m2 || T == Type::e2m1) {
    return {u32(round_to_minifloat<T, int>(round_to_odd(real)))};
  } else if constexpr (is_among(kLongIntegers, T)) {
    return bit_cast<Pack<8>>(round_to_long<T, u64>(real));
  } else if constexpr (T == Type::i4) {
    return {(u32(round_to_integer<T, Real, int>(real)) + 8) & 0xfU};
  } else if constexpr (is_integer(T) && sizeof(Real) == 8) {
    return {u32(round_to_integer<T, Real, i64>(real)) & ~0U >> (32 - 8 * size_of(T))};
  } else if constexpr (is_integer(T)) {
    return {u32(round_to_integer<T, Real, int>(real)) & ~0U >> (32 - 8 * size_of(T))};
  } else {
    static_assert(is_compute_type(T) || kHasConversion<T>);
    ValueOf<T> rounded;
#pragma unroll
    for (int p = 0; p < Parts; ++p) rounded.part[p] = decltype(compute_zero<T>())(value.part[p]);
    return bit_cast<Pack<size_of(T)>>(rounded);
  }
}

}  // namespace bx::gpu
