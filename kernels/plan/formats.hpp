// The conversions that a device may have no instruction for, for both kernel families. Each takes a
// number, or a vector of them. NVRTC compiles this file.
#pragma once

#include "plan/args.hpp"

namespace bx {

// From the bits of a float16.
template <class Floats, class Words>
BX_INLINE Floats widen_half(Words bits) {
  // Subnormals are rebuilt by a subtraction, which is exact and has no subnormal operand itself.
  const Words shifted = (bits & 0x7fffU) << 13;
  const Words normal = shifted + (112U << 23);
  const Words subnormal = bit_cast<Words>(bit_cast<Floats>(shifted + (113U << 23)) - 0x1p-14F);
  const Words finite = shifted < (1U << 23) ? subnormal : normal;
  const Words magnitude = shifted >= (31U << 23) ? shifted | 0x7f800000U : finite;
  return bit_cast<Floats>(magnitude | (bits & 0x8000U) << 16);
}

// The least is a subnormal float32, and the greatest is NaN: both take the next bit.
template <class Floats, class Words>
BX_INLINE Floats widen_e8m0(Words exponent) {
  return bit_cast<Floats>(exponent << 23 | (exponent - 1 > 253 ? Words{} + (1U << 22) : Words{}));
}

// With an exponent of 0 a code is 0 or 0.5, where the normal numbers' rule would give 0.5 or 0.75.
template <class Floats, class Words>
BX_INLINE Floats widen_e2m1(Words code) {
  const auto normal = bit_cast<Floats>(((code & 7U) << 22) + (126U << 23));
  const Floats subnormal = (normal + normal) - 1.0F;
  return bit_cast<Floats>(bit_cast<Words>(subnormal < normal ? subnormal : normal) |
                          code >> 3 << 31);
}

template <class Floats, class Words>
BX_INLINE Floats widen_e4m3(Words code) {
  const Words size = (code & 0x7fU) == 0x7fU ? Words{} + 0x7e00U : (code & 0x7fU) << 7;
  return widen_half<Floats>((code & 0x80U) << 8 | size) * 256.0F;
}

template <class Words, class Floats>
BX_INLINE Words round_to_half(Floats values) {
  const Words bits = bit_cast<Words>(values);
  const Words magnitude = bits & 0x7fffffffU;
  // Adding 0.5 leaves the last place at 2^-24, so the hardware rounds the subnormals.
  const Words subnormal = bit_cast<Words>(bit_cast<Floats>(magnitude) + 0.5F) - 0x3f000000U;
  const Words normal = (magnitude - (112U << 23) + 0xfffU + (magnitude >> 13 & 1U)) >> 13;
  const Words finite = magnitude < (113U << 23) ? subnormal : normal;
  const Words special = values == values ? Words{} + 0x7c00U : Words{} + 0x7e00U;
  const Words result = magnitude < (143U << 23) ? finite : special;
  return result | (bits >> 16 & 0x8000U);
}

template <class Reals>
BX_INLINE Reals without_nan(Reals values) {
  return values == values ? values : Reals{};
}

// To a float of 8 or 4 bits. Saturates, infinities too, and the one without a NaN gives 0 for that.
// Adding a power of two whose last place is the result's lets the hardware round, subnormals
// included, and leaves the significand in the sum's low bits.
template <Type To, class Ints, bool WithSign = true, class Floats>
BX_INLINE Ints round_to_minifloat(Floats values) {
  constexpr int kDropped = 24 - kRowOf<To>.digits;
  constexpr int kSign = 1 << (kRowOf<To>.bits - 1);
  constexpr int kBias = (kSign >> kRowOf<To>.digits) - 1;
  constexpr int kLeastExponent = (128 - kBias) << 23;
  constexpr auto kLargest = float(kRowOf<To>.largest);
  // The power's own low bits take the least exponent off the code. They are even, so ties stay so.
  constexpr int kToPower = (kDropped << 23) + (-(kLeastExponent >> kDropped) & (kSign - 1));
  const Ints bits = bit_cast<Ints>(is_packed(To) ? without_nan(values) : values);
  const Ints absolute = bits & 0x7fffffff;
  const Ints largest = bit_cast<Ints>(Floats{} + kLargest);
  const Ints magnitude = absolute < largest ? absolute : largest;
  const Ints own = magnitude & 0x7f800000;
  const Ints exponent = own > kLeastExponent ? own : Ints{} + kLeastExponent;
  const Ints sum =
      bit_cast<Ints>(bit_cast<Floats>(magnitude) + bit_cast<Floats>(exponent + kToPower));
  const Ints is_nan = absolute > 0x7f800000 ? Ints{} - 1 : Ints{};
  const Ints size = sum + (exponent >> kDropped), sign = WithSign ? bits >> 31 & kSign : Ints{};
  return ((is_packed(To) ? size : size | is_nan) & (kSign - 1)) | sign;
}

// Saturates, and NaN gives 0. The integer is in the low bits of a sum whose last place is 1. The
// sum's bits are clamped as signed `Ints`, which is cheaper and puts any negative sum at the
// bottom.
template <Type To, class Real, class Ints, class Reals>
BX_INLINE Ints round_to_integer(Reals values) {
  static_assert(size_of(To) < sizeof(Real), "the sum must hold every integer");
  constexpr i64 kCount = i64(1) << kRowOf<To>.bits;
  constexpr i64 kLeast = kRowOf<To>.kind == Kind::natural ? 0 : -kCount / 2;
  const Reals zero = Reals{} + Real(i64(3) << (sizeof(Real) == 8 ? 51 : 22));
  const Ints least = bit_cast<Ints>(zero + Real(kLeast));
  const Ints most = bit_cast<Ints>(zero + Real(kLeast + kCount - 1));
  const Ints sum = bit_cast<Ints>(zero + without_nan(values));
  const Ints above = sum > least ? sum : least;
  return above < most ? above : most;
}

// From the bits of a 64-bit integer, to the nearest. Each half becomes the low bits of a float64,
// and only their sum is rounded.
template <Type From, class Doubles, class Longs>
BX_INLINE Doubles widen_long(Longs bits) {
  constexpr u64 kSign = kRowOf<From>.kind == Kind::integer ? 1ULL << 63 : 0;
  const auto high = bit_cast<Doubles>((bits ^ kSign) >> 32 | bit_cast<u64>(0x1p84));
  const auto low = bit_cast<Doubles>((bits & 0xffffffffU) | bit_cast<u64>(0x1p52));
  return (high - (0x1p84 + 0x1p52 + double(kSign))) + low;
}

// One that float64 holds, and that any narrower type rounds to the same value. Beyond 53 bits, the
// lowest eleven only set the next.
template <Type From, class Longs>
BX_INLINE Longs round_long_to_odd(Longs bits) {
  constexpr u64 kBelowZero = kRowOf<From>.kind == Kind::integer ? 1ULL << 52 : 0;
  const Longs odd = (bits | ((bits & 0x7ff) + 0x7ff)) & ~0x7ffULL;
  return (bits + kBelowZero) >> 53 == 0 ? bits : odd;
}

// Saturates, and NaN gives 0. As in round_to_integer, but with a sum for each half.
template <Type To, class Longs, class Doubles>
BX_INLINE Longs round_to_long(Doubles values) {
  constexpr bool kIsSigned = kRowOf<To>.kind == Kind::integer;
  constexpr double kEnd = kRowOf<To>.largest, kLeast = kIsSigned ? -kEnd : 0;
  const Doubles number = without_nan(values);
  const Doubles above = number > kLeast ? number : Doubles{} + kLeast;
  const Doubles high = above + 0x1.8p84;
  const Doubles low = (above - (high - 0x1.8p84)) + 0x1.8p52;
  const Longs sum = (bit_cast<Longs>(high) << 32) + bit_cast<Longs>(low) - bit_cast<u64>(0x1.8p52);
  return above < kEnd ? sum : Longs{} + (~0ULL >> int(kIsSigned));
}

// From the other 64-bit integer, which shares the values whose top bit is clear.
template <Type To, class Longs>
BX_INLINE Longs saturate_long(Longs bits) {
  constexpr u64 kNearest = kRowOf<To>.kind == Kind::integer ? ~0ULL >> 1 : 0;
  return bits >> 63 == 0 ? bits : Longs{} + kNearest;
}

}  // namespace bx
