// Sums that stay accurate and in range, in the compute type alone: a device may have no float64.
#pragma once

#include "cpu/vectors.hpp"
#include "plan/sum.hpp"

namespace bx::BX_TARGET {

// Unlike max(), this keeps a NaN from either side.
template <class Value>
BX_INLINE Value larger(Value a, Value b) {
  return ((b > a) | (b != b)) ? b : a;
}

template <class Real>
BX_INLINE Real square_root(Real value) {
  if constexpr (sizeof(Real) == 8) {
    return __builtin_sqrt(value);
  } else {
    return __builtin_sqrtf(value);
  }
}

// A sum of squares within [kLeast, kMost] has neither overflowed nor lost anything to underflow.
// Values whose sum is outside come inside when scaled by kShrink or kGrow, which is exact.
template <class Real>
struct SafeRange {
  static constexpr bool kIsDouble = sizeof(Real) == 8;
  static constexpr Real kLeast = kIsDouble ? 0x1p-900 : 0x1p-80;
  static constexpr Real kMost = kIsDouble ? 0x1p900 : 0x1p60;
  static constexpr Real kShrink = kIsDouble ? 0x1p-600 : 0x1p-70;
  static constexpr Real kGrow = kIsDouble ? 0x1p600 : 0x1p86;
};

// Sums of squares at the three scales.
enum Magnitude : int { kSmall, kMedium, kLarge, kMagnitudes };

template <class Real>
BX_INLINE Real root_of_squares(const Real (&squares)[kMagnitudes]) {
  using Range = SafeRange<Real>;
  if (squares[kLarge] != 0) {
    const Real medium = squares[kMedium] * Range::kShrink * Range::kShrink;
    return square_root(squares[kLarge] + medium) / Range::kShrink;
  }
  if (squares[kMedium] != 0) {
    return square_root(squares[kMedium] + squares[kSmall] / Range::kGrow / Range::kGrow);
  }
  return square_root(squares[kSmall]) / Range::kGrow;
}

template <class Real>
BX_INLINE Real complex_magnitude(Real re, Real im) {
  using Range = SafeRange<Real>;
  const Real plain = re * re + im * im;
  const Real scale = plain > Range::kMost    ? Range::kShrink
                     : plain < Range::kLeast ? Range::kGrow
                                             : 1;
  const Real unscale = plain > Range::kMost    ? 1 / Range::kShrink
                       : plain < Range::kLeast ? 1 / Range::kGrow
                                               : 1;
  return square_root((re * scale) * (re * scale) + (im * scale) * (im * scale)) * unscale;
}

}  // namespace bx::BX_TARGET
