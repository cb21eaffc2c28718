// alpha * x + beta * y on elements. Both launchers compile with contraction off, so each product is
// rounded before the sum.
#pragma once

#include "gpu/elements.hpp"
#include "plan/scalars.hpp"

namespace bx::gpu {

// A real factor scales the parts separately: 0 * inf would turn inf + 1i into NaN.
template <class Real, int Parts>
BX_INLINE Value<Real, Parts> scale(Factor<Real> factor, Value<Real, Parts> value) {
  if constexpr (Parts == 1) {
    return {factor.real * value.part[0]};
  } else {
    const Real real = factor.real * value.part[0];
    const Real imag = factor.real * value.part[1];
    if (factor.is_real()) return {real, imag};
    return {real - factor.imag * value.part[1], imag + factor.imag * value.part[0]};
  }
}

// For operands of one type.
template <class Item, Type T>
class Arithmetic {
 public:
  using Real = decltype(compute_zero<T>());
  using Element = ValueOf<T>;
  using Bits = Pack<size_of(T)>;

  // A term that is not read arrives as zeros. A factor of -0.0 makes that -0.0, which changes no
  // sum, so that one formula serves for one term or two.
  BX_INLINE explicit Arithmetic(const Params& p)
      : formula_(read_formula<Real>(p.terms, p.alpha, p.beta)) {
    if (!formula_.reads_x) formula_.alpha.real = -Real(0);
    if (!formula_.reads_y) formula_.beta.real = -Real(0);
  }

  BX_INLINE bool reads_x() const { return formula_.reads_x; }
  BX_INLINE bool reads_y() const { return formula_.reads_y; }

  // Whether the result is the bits of the one term that is read, or of none.
  BX_INLINE bool only_moves() const { return formula_.is_move || !(reads_x() || reads_y()); }

  // Not yet rounded to 16 bits.
  BX_INLINE Element sum(Bits x, Bits y) const {
    Element total = scale(formula_.alpha, widen<T, Item>(x));
    const Element addend = scale(formula_.beta, widen<T, Item>(y));
#pragma unroll
    for (int p = 0; p < parts_of(T); ++p) total.part[p] += addend.part[p];
    return total;
  }

 private:
  Formula<Real> formula_;
};

}  // namespace bx::gpu
