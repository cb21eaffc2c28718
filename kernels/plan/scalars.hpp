// How a kernel obtains alpha and beta. Those in device memory are unknown to the planner, so the
// tests for zero and one are made again here, once, by every kernel that does arithmetic.
#pragma once

#include "plan/formats.hpp"

namespace bx {

template <class Real>
struct Factor {
  Real real;
  Real imag;

  BX_INLINE bool is_real() const { return imag == Real(0); }
  BX_INLINE bool is_zero() const { return real == Real(0) && is_real(); }
  BX_INLINE bool is_one() const { return real == Real(1) && is_real(); }
};

// Rounds a float64 to nearest even with integers alone: the device may have no float64.
BX_INLINE float round_to_float(u64 bits) {
  const u32 sign = u32(bits >> 32) & 0x80000000U;
  const int exponent = int(bits >> 52 & 0x7ff) - 1023 + 127;
  const u64 fraction = bits & ((1ULL << 52) - 1);
  if (exponent >= 255) {
    const bool is_nan = (bits << 1) > (0x7ffULL << 53);
    return bit_cast<float>(sign | (is_nan ? 0x7fc00000U : 0x7f800000U));
  }
  const int dropped = min(29 + max(1 - exponent, 0), 55);
  const u64 significand = fraction | 1ULL << 52;
  const u64 to_even = (1ULL << (dropped - 1)) - 1 + (significand >> dropped & 1);
  return bit_cast<float>(
      sign | ((u32(max(exponent - 1, 0)) << 23) + u32((significand + to_even) >> dropped)));
}

template <class Real>
BX_INLINE Real from_double_bits(u64 bits) {
  if constexpr (sizeof(Real) == 8) {
    return bit_cast<Real>(bits);
  } else {
    return round_to_float(bits);
  }
}

template <class Real>
BX_INLINE Factor<Real> read_factor(const Scalar& scalar) {
  if (scalar.address == 0) {
    if constexpr (sizeof(Real) == 8) {
      return {bit_cast<Real>(scalar.number.real), bit_cast<Real>(scalar.number.imag)};
    } else {
      return {bit_cast<Real>(u32(scalar.number.real)), bit_cast<Real>(u32(scalar.number.imag))};
    }
  }
  const auto* halves = reinterpret_cast<const u16*>(scalar.address);
  const auto* floats = reinterpret_cast<const float*>(scalar.address);
  const auto* doubles = reinterpret_cast<const u64*>(scalar.address);
  switch (scalar.type) {
    case Type::f16:
      return {widen_half<float>(u32(*halves)), 0};
    case Type::bf16:
      return {bit_cast<float>(u32(*halves) << 16), 0};
    case Type::f32:
      return {floats[0], 0};
    case Type::c64:
      return {floats[0], floats[1]};
    case Type::f64:
      return {from_double_bits<Real>(doubles[0]), 0};
    default:
      static_assert(kTypesWith<kComputes> ==
                    (only(Type::f16) | only(Type::bf16) | only(Type::f32) | only(Type::c64) |
                     only(Type::f64) | only(Type::c128)));
      return {from_double_bits<Real>(doubles[0]), from_double_bits<Real>(doubles[1])};
  }
}

// The sum as it stands once the scalars are known.
template <class Real>
struct Formula {
  Factor<Real> alpha;
  Factor<Real> beta;
  bool reads_x;
  bool reads_y;
  bool is_move;  // one term is read, with a factor of one: every bit must survive
};

template <class Real>
BX_INLINE Formula<Real> read_formula(int terms, const Scalar& a, const Scalar& b) {
  const Factor<Real> alpha = terms > 0 ? read_factor<Real>(a) : Factor<Real>{};
  const Factor<Real> beta = terms > 1 ? read_factor<Real>(b) : Factor<Real>{};
  // In a scale, zero and one are ordinary factors.
  const bool reads_x = a.varies != 0 || !alpha.is_zero();
  const bool reads_y = b.varies != 0 || !beta.is_zero();
  const bool is_move =
      (a.varies | b.varies) == 0 && ((alpha.is_one() && !reads_y) || (beta.is_one() && !reads_x));
  return {alpha, beta, reads_x, reads_y, is_move};
}

}  // namespace bx
