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

// Saturates, infinities too. Adding a power of two whose last place is the result's lets the
// hardware round, subnormals included, and leaves the significand in the sum's low bits.
template <Type To, class Ints, class Floats>
BX_INLINE Ints round_to_float8(Floats values) {
  constexpr int kDropped = 24 - kRowOf<To>.digits;
  constexpr int kBias = (1 << (7 - kRowOf<To>.digits)) - 1;
  constexpr int kLeastExponent = (128 - kBias) << 23;
  constexpr auto kLargest = float(kRowOf<To>.largest);
  // The power's own low bits take the least exponent off the code. They are even, so ties stay so.
  constexpr int kToPower = (kDropped << 23) + (-(kLeastExponent >> kDropped) & 0x7f);
  const Ints bits = bit_cast<Ints>(values);
  const Ints absolute = bits & 0x7fffffff;
  const Ints largest = bit_cast<Ints>(Floats{} + kLargest);
  const Ints magnitude = absolute < largest ? absolute : largest;
  const Ints own = magnitude & 0x7f800000;
  const Ints exponent = own > kLeastExponent ? own : Ints{} + kLeastExponent;
  const Ints sum =
      bit_cast<Ints>(bit_cast<Floats>(magnitude) + bit_cast<Floats>(exponent + kToPower));
  const Ints is_nan = absolute > 0x7f800000 ? Ints{} - 1 : Ints{};
  return (((sum + (exponent >> kDropped)) | is_nan) & 0x7f) | (bits >> 24 & 0x80);
}

// Saturates, and NaN gives 0. The integer is in the low bits of a sum whose last place is 1. The
// sum's bits are clamped as signed `Ints`, which is cheaper and puts any negative sum at the
// bottom.
template <Type To, class Real, class Ints, class Reals>
BX_INLINE Ints round_to_integer(Reals values) {
  static_assert(size_of(To) < sizeof(Real), "the sum must hold every integer");
  constexpr i64 kCount = i64(1) << 8 * size_of(To);
  constexpr i64 kLeast = kRowOf<To>.kind == Kind::natural ? 0 : -kCount / 2;
  const Reals zero = Reals{} + Real(i64(3) << (sizeof(Real) == 8 ? 51 : 22));
  const Ints least = bit_cast<Ints>(zero + Real(kLeast));
  const Ints most = bit_cast<Ints>(zero + Real(kLeast + kCount - 1));
  const Ints sum = bit_cast<Ints>(zero + (values == values ? values : Reals{}));
  const Ints above = sum > least ? sum : least;
  return above < most ? above : most;
}

}  // namespace bx
