// alpha * x + beta * y on packs. Both launchers compile with contraction off, so each product is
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

template <class Item, Type T, int Size>
class Arithmetic {
 public:
  using Real = decltype(compute_zero<T>());
  static constexpr int kParts = T == Type::c64 || T == Type::c128 ? 2 : 1;
  using Element = Value<Real, kParts>;

  // A term that is not read arrives as zeros. A factor of -0.0 makes that -0.0, which changes no
  // sum, so that one formula serves for one term or two.
  BX_INLINE explicit Arithmetic(const KernelArgs& args) : formula_(read_formula<Real>(args)) {
    if (!formula_.reads_x) formula_.alpha.real = -Real(0);
    if (!formula_.reads_y) formula_.beta.real = -Real(0);
  }

  BX_INLINE bool reads_x() const { return formula_.reads_x; }
  BX_INLINE bool reads_y() const { return formula_.reads_y; }

  // Whether the result is the bits of the one term that is read, or of none.
  BX_INLINE bool only_moves() const { return formula_.is_move || !(reads_x() || reads_y()); }

  // Element `index` of the sum, not yet rounded to 16 bits.
  template <int Bytes>
  BX_INLINE Element sum(Pack<Bytes> x, Pack<Bytes> y, int index) const {
    Element total = scale(formula_.alpha, widen(x.template get<Size>(index)));
    const Element addend = scale(formula_.beta, widen(y.template get<Size>(index)));
#pragma unroll
    for (int p = 0; p < kParts; ++p) total.part[p] += addend.part[p];
    return total;
  }

  template <int Bytes>
  BX_INLINE Pack<Bytes> rounded_sum(Pack<Bytes> x, Pack<Bytes> y) const {
    Pack<Bytes> result{};
#pragma unroll
    for (int i = 0; i < Bytes / Size; ++i) result.put(i, round(sum(x, y, i)));
    return result;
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
