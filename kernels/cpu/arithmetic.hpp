// What happens to elements, a vector at a time. An operation maps the bytes of its terms to the
// bytes of the output. Each product is rounded, then the sum: the build forbids contraction.
#pragma once

#include <type_traits>
#include <utility>

#include "cpu/vectors.hpp"
#include "plan/scalars.hpp"

namespace bx::BX_TARGET {

template <Type T>
using RealOf = std::conditional_t<T == Type::f64 || T == Type::c128, double, float>;

template <Type T>
constexpr bool kIsComplex = T == Type::c64 || T == Type::c128;

template <Type T>
constexpr bool kIs16Bit = T == Type::f16 || T == Type::bf16;

using Floats = Vector<float>;
using Halves = Vector<u16, kVectorBytes / 2>;

BX_INLINE Halves low_halves(Words words) { return __builtin_convertvector(words, Halves); }

template <Type T>
BX_INLINE Floats widen(Halves halves) {
#if defined(BX_X86) && defined(__AVX512F__)
  if constexpr (T == Type::f16) return _mm512_maskz_cvtph_ps(0xffff, bit_cast<__m256i>(halves));
#elif defined(BX_X86) && defined(__F16C__)
  if constexpr (T == Type::f16) return _mm256_cvtph_ps(bit_cast<__m128i>(halves));
#endif
  const Words bits = extend(halves);
  if constexpr (T == Type::bf16) return bit_cast<Floats>(bits << 16);
  // Subnormals are rebuilt by a subtraction, which is exact and has no subnormal operand itself.
  const Words shifted = (bits & 0x7fffU) << 13;
  const Words normal = shifted + (112U << 23);
  const Words subnormal = bit_cast<Words>(bit_cast<Floats>(shifted + (113U << 23)) - 0x1p-14F);
  const Words finite = shifted < (1U << 23) ? subnormal : normal;
  const Words magnitude = shifted >= (31U << 23) ? shifted | 0x7f800000U : finite;
  return bit_cast<Floats>(magnitude | (bits & 0x8000U) << 16);
}

// Rounds to nearest even.
template <Type T>
BX_INLINE Halves narrow(Floats values) {
#if defined(BX_X86) && defined(__AVX512F__)
  if constexpr (T == Type::f16) return bit_cast<Halves>(_mm512_maskz_cvtps_ph(0xffff, values, 0));
#elif defined(BX_X86) && defined(__F16C__)
  if constexpr (T == Type::f16) return bit_cast<Halves>(_mm256_cvtps_ph(values, 0));
#endif
  const Words bits = bit_cast<Words>(values);
  if constexpr (T == Type::bf16) {
    const Words rounded = bits + 0x7fffU + (bits >> 16 & 1U);
    // A NaN's payload may be all in the half that is dropped.
    return low_halves((values == values ? rounded : bits | 0x400000U) >> 16);
  }
  const Words magnitude = bits & 0x7fffffffU;
  // Adding 0.5 leaves the last place at 2^-24, so the hardware rounds the subnormals.
  const Words subnormal = bit_cast<Words>(bit_cast<Floats>(magnitude) + 0.5F) - 0x3f000000U;
  const Words normal = (magnitude - (112U << 23) + 0xfffU + (magnitude >> 13 & 1U)) >> 13;
  const Words finite = magnitude < (113U << 23) ? subnormal : normal;
  const Words special = values == values ? Words{} + 0x7c00U : Words{} + 0x7e00U;
  const Words result = magnitude < (143U << 23) ? finite : special;
  return low_halves(result | (bits >> 16 & 0x8000U));
}

// A scalar times a vector of reals, or of complex numbers as (re, im) pairs:
//
//     (a + bi)(re + im i) = (re, im) * (a, a) + (im, re) * (-b, b)
//
// Conjugation negates the coefficients of im. A real scalar has no second product, so an infinite
// part does not turn its neighbour into NaN.
template <Type T>
class Scale {
 public:
  using Real = RealOf<T>;
  using Reals = Vector<Real>;

  BX_INLINE Scale(Factor<Real> factor, bool conjugate)
      : direct_(pairs(factor.real, conjugate ? -factor.real : factor.real, Indices{})),
        crossed_(pairs(conjugate ? factor.imag : -factor.imag, factor.imag, Indices{})),
        is_real_(factor.is_real()) {}

  BX_INLINE Reals operator()(const char* from) const {
    if constexpr (kIs16Bit<T>) {
      return widen<T>(load<Halves>(from)) * direct_;
    } else {
      const auto values = load<Reals>(from);
      if (!kIsComplex<T> || is_real_) return values * direct_;
      return values * direct_ + exchange_parts(values, Indices{}) * crossed_;
    }
  }

 private:
  using Indices = std::make_integer_sequence<int, kVectorBytes / sizeof(Real)>;

  template <int... I>
  BX_INLINE static Reals pairs(Real even, Real odd, std::integer_sequence<int, I...>) {
    return Reals{(I % 2 == 0 ? even : odd)...};
  }

  template <int... I>
  BX_INLINE static Reals exchange_parts(Reals values, std::integer_sequence<int, I...>) {
    return __builtin_shufflevector(values, values, (I ^ 1)...);
  }

  Reals direct_;
  Reals crossed_;
  bool is_real_;
};

struct Fill {
  static constexpr int kTerms = 0;

  BX_INLINE Words operator()(const char* /*x*/, const char* /*y*/) const { return Words{}; }
};

struct Move {
  static constexpr int kTerms = 1;

  BX_INLINE Words operator()(const char* x, const char* /*y*/) const { return load<Words>(x); }
};

struct Conjugate {
  static constexpr int kTerms = 1;
  Words flipped_bits;

  BX_INLINE explicit Conjugate(int size) : flipped_bits{} {
    for (int word = size / 4 - 1; word < kVectorBytes / 4; word += size / 4) {
      flipped_bits[word] = 0x80000000U;
    }
  }

  BX_INLINE Words operator()(const char* x, const char* /*y*/) const {
    return load<Words>(x) ^ flipped_bits;
  }
};

template <Type T, int Terms>
struct Sum {
  static constexpr int kTerms = Terms;
  Scale<T> alpha;
  Scale<T> beta;

  // One vector in the compute type: for 16-bit data, from half as many bytes.
  BX_INLINE Vector<RealOf<T>> unrounded(const char* x, const char* y) const {
    if constexpr (Terms == 1) {
      return alpha(x);
    } else {
      return alpha(x) + beta(y);
    }
  }

  BX_INLINE Words operator()(const char* x, const char* y) const {
    if constexpr (kIs16Bit<T>) {
      constexpr int kHalf = kVectorBytes / 2;
      return join(narrow<T>(unrounded(x, y)), narrow<T>(unrounded(x + kHalf, y + kHalf)),
                  std::make_integer_sequence<int, kVectorBytes / 2>{});
    } else {
      return bit_cast<Words>(unrounded(x, y));
    }
  }

 private:
  template <int... I>
  BX_INLINE static Words join(Halves low, Halves high, std::integer_sequence<int, I...>) {
    return bit_cast<Words>(__builtin_shufflevector(low, high, I...));
  }
};

// The terms that a kernel reads, renumbered so that an unread x leaves no gap.
template <Type T>
struct Terms {
  int count;
  bool starts_with_y;
  bool is_move;
  Factor<RealOf<T>> factor[2];
  bool conjugate[2];

  BX_INLINE explicit Terms(const KernelArgs& args)
      : count(args.terms),
        starts_with_y(false),
        is_move(true),
        factor{},
        conjugate{args.x.conjugate != 0, args.y.conjugate != 0} {
    if constexpr (T != Type::bits) {
      const auto formula = read_formula<RealOf<T>>(args);
      count = int(formula.reads_x) + int(formula.reads_y);
      starts_with_y = !formula.reads_x;
      is_move = formula.is_move;
      factor[0] = starts_with_y ? formula.beta : formula.alpha;
      factor[1] = formula.beta;
      if (starts_with_y) conjugate[0] = conjugate[1];
    }
  }

  template <int Count>
  BX_INLINE Sum<T, Count> sum() const {
    return {{factor[0], conjugate[0]}, {factor[1], conjugate[1]}};
  }

  BX_INLINE bool is_plain_move() const { return count == 1 && is_move && !conjugate[0]; }

  // Calls function(operation), for all but a plain move. Elements have `size` bytes.
  template <bool MayBeComplex = true>
  BX_INLINE void with_operation(int size, auto function) const {
    if (count == 0) {
      function(Fill{});
    } else if (is_move) {
      if constexpr (MayBeComplex) function(Conjugate(size));
    } else if constexpr (T != Type::bits) {
      count == 1 ? function(sum<1>()) : function(sum<2>());
    }
  }
};

}  // namespace bx::BX_TARGET
