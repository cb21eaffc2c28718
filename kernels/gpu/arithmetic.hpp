// alpha * x + beta * y on elements. Both launchers compile with contraction off, so each product is
// rounded before the sum.
#pragma once

#include "gpu/pack.hpp"
#include "plan/scalars.hpp"

namespace bx::gpu {

template <Type T>
constexpr auto compute_zero() {
  if constexpr (T == Type::f64 || T == Type::c128) {
    return 0.0;
  } else {
    return 0.0F;
  }
}

// An element in the compute type: a real number, or a real and an imaginary part.
template <class Real, int Parts>
struct Value {
  Real part[Parts];
};

// An element from a term's stage, conjugated if the term is.
template <Variant V, class Item>
BX_INLINE Pack<V.size> read_element(const Item& item, const Stage& stage, int cell) {
  Pack<V.size> bits = item.template load_local<V.size>(cell);
  if constexpr (V.size >= 8 && V.type != Type::f64) {
    bits.word[Pack<V.size>::kWords - 1] ^= u32(stage.conjugate) << 31;
  }
  return bits;
}

template <class Item, Type T, int Size>
class Arithmetic {
 public:
  using Real = decltype(compute_zero<T>());
  static constexpr int kParts = T == Type::c64 || T == Type::c128 ? 2 : 1;
  using Element = Value<Real, kParts>;

  // A term that is not read arrives as zeros. A factor of -0.0 makes that -0.0, which changes no
  // sum, so that one formula serves for one term or two.
  BX_INLINE explicit Arithmetic(const Params& p) : formula_(read_formula<Real>(p)) {
    if (!formula_.reads_x) formula_.alpha.real = -Real(0);
    if (!formula_.reads_y) formula_.beta.real = -Real(0);
  }

  BX_INLINE bool reads_x() const { return formula_.reads_x; }
  BX_INLINE bool reads_y() const { return formula_.reads_y; }

  // Whether the result is the bits of the one term that is read, or of none.
  BX_INLINE bool only_moves() const { return formula_.is_move || !(reads_x() || reads_y()); }

  // Not yet rounded to 16 bits.
  BX_INLINE Element sum(Pack<Size> x, Pack<Size> y) const {
    Element total = scale(formula_.alpha, widen(x));
    const Element addend = scale(formula_.beta, widen(y));
#pragma unroll
    for (int p = 0; p < kParts; ++p) total.part[p] += addend.part[p];
    return total;
  }

  BX_INLINE static Pack<Size> round(Element value) {
    if constexpr (T == Type::f16) {
      return {Item::round_to_half(value.part[0])};
    } else if constexpr (T == Type::bf16) {
      const u32 bits = bit_cast<u32>(value);
      const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
      return {is_nan ? 0x7fc0U : (bits + 0x7fffU + (bits >> 16 & 1)) >> 16};
    } else {
      return bit_cast<Pack<Size>>(value);
    }
  }

 private:
  BX_INLINE static Element widen(Pack<Size> bits) {
    if constexpr (T == Type::f16) {
      return {Item::widen_half(bits.word[0])};
    } else if constexpr (T == Type::bf16) {
      return {bit_cast<float>(bits.word[0] << 16)};
    } else {
      return bit_cast<Element>(bits);
    }
  }

  // A real factor scales the parts separately: 0 * inf would turn inf + 1i into NaN.
  BX_INLINE static Element scale(Factor<Real> factor, Element value) {
    if constexpr (kParts == 1) {
      return {factor.real * value.part[0]};
    } else {
      const Real real = factor.real * value.part[0];
      const Real imag = factor.real * value.part[1];
      if (factor.is_real()) return {real, imag};
      return {real - factor.imag * value.part[1], imag + factor.imag * value.part[0]};
    }
  }

  Formula<Real> formula_;
};

}  // namespace bx::gpu
