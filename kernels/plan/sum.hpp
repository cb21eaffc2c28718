// Sums that stay accurate and in range, for both kernel families. They need only the compute type,
// since a device may have no float64. NVRTC compiles this file.
#pragma once

#include "plan/args.hpp"

namespace bx {

// A sum in twice the precision: `lost` is what rounding to `sum` took away, and goes back in at
// each addition, so it stays too small to lose anything itself.
template <class Real>
struct CompensatedSum {
  Real sum;
  Real lost;

  BX_INLINE void add(Real term) {
    const Real total = sum + term;
    const Real kept = total - sum;
    const Real error = lost + ((sum - (total - kept)) + (term - kept));
    const Real finite_error = error == error ? error : 0;  // an infinite sum makes it NaN
    sum = total + finite_error;
    lost = finite_error - (sum - total);
  }
};

// Magnitudes are compared as integers. That puts NaN above infinity, so a maximum propagates it.
template <class Real>
struct Magnitudes {
  static constexpr auto zero_bits() {
    if constexpr (sizeof(Real) == 8) {
      return u64(0);
    } else {
      return u32(0);
    }
  }
  using Bits = decltype(zero_bits());
  static constexpr Bits kLeastNormal = Bits(1) << (sizeof(Real) == 8 ? 52 : 23);
  static constexpr Bits kInfinity = (~Bits(0) >> 1) & ~(kLeastNormal - 1);

  BX_INLINE static Bits of(Real value) { return bit_cast<Bits>(value) & (~Bits(0) >> 1); }

  // A power of two near a magnitude, such that it and its reciprocal are normal numbers.
  BX_INLINE static Real unit(Bits magnitude) { return bit_cast<Real>(unit_bits(magnitude)); }
  BX_INLINE static Real per_unit(Bits magnitude) {
    return bit_cast<Real>(kInfinity - kLeastNormal - unit_bits(magnitude));
  }
  BX_INLINE static Bits unit_bits(Bits magnitude) {
    return min(max(magnitude & kInfinity, kLeastNormal), kInfinity - 2 * kLeastNormal);
  }
};

template <class Real, class Sqrt>
BX_INLINE Real complex_magnitude(Real real, Real imag, Sqrt sqrt) {
  using Scale = Magnitudes<Real>;
  const auto larger = max(Scale::of(real), Scale::of(imag));
  real *= Scale::per_unit(larger);
  imag *= Scale::per_unit(larger);
  return sqrt(real * real + imag * imag) * Scale::unit(larger);
}

// The largest magnitude so far, and for the Frobenius norm the sum of squares in units of it.
// Units are powers of two, so scaling is exact, and no square overflows or matters if it vanishes.
// For squares, `largest` only chooses the unit, so it may lag behind.
template <class Real>
struct Tally {
  using Scale = Magnitudes<Real>;
  using Bits = typename Scale::Bits;

  // As a task or a work-group leaves it in memory.
  struct Partial {
    Bits largest;
    Real squares;

    template <class Sqrt>
    BX_INLINE Real norm(Reduction reduction, Sqrt sqrt) const {
      return reduction == Reduction::squares ? sqrt(squares) * Scale::unit(largest)
                                             : bit_cast<Real>(largest);
    }
  };

  Bits largest;
  CompensatedSum<Real> squares;

  BX_INLINE void raise_to(Bits magnitude) {
    const Bits raised = max(largest, magnitude);
    const Real ratio = Scale::unit(largest) * Scale::per_unit(raised);
    squares = {squares.sum * ratio * ratio, squares.lost * ratio * ratio};
    largest = raised;
  }

  BX_INLINE void add(Partial partial) {
    raise_to(partial.largest);
    Tally other{partial.largest, {partial.squares, 0}};
    other.raise_to(largest);
    squares.add(other.squares.sum);
  }
};

}  // namespace bx
