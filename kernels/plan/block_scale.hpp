// The rules of scales, for both kernel families. Each takes a number, or a vector of them. NVRTC
// compiles this file.
#pragma once

#include "plan/formats.hpp"

namespace bx {

constexpr u32 kInfinityBits = 0x7f800000U;

// What those rules need to know of the types. The planner finds them: see scale_limits.
struct ScaleLimits {
  float largest;   // of the values
  float divisor;   // of a block's largest magnitude
  u32 half_step;   // what ScaleRule::even adds to that magnitude's bits; otherwise 0
  float overflow;  // the least float32 that is infinite in the numbers' type
};

template <class Floats, class Words>
BX_INLINE Floats widen_scale(Type type, Words bits) {
  static_assert(kTypesWith<kScale> == (only(Type::f32) | only(Type::bf16) | only(Type::f16) |
                                       only(Type::e4m3) | only(Type::e8m0)));
  if (type == Type::f32) return bit_cast<Floats>(bits);
  if (type == Type::bf16) return bit_cast<Floats>(bits << 16);
  if (type == Type::e8m0) return widen_e8m0<Floats>(bits);
  return type == Type::f16 ? widen_half<Floats>(bits) : widen_e4m3<Floats>(bits);
}

// The bits of a scale, rounded. Where that is zero it is 1, or E8M0's least.
template <class Words, class Ints, class Floats>
BX_INLINE Words narrow_scale(Type type, Floats scale, Words is_nan) {
  const Words bits = bit_cast<Words>(scale);
  const auto settled = [&](Words rounded, u32 one, u32 nan) {
    return is_nan != 0 ? Words{} + nan : rounded == 0 ? Words{} + one : rounded;
  };
  if (type == Type::f32) return settled(bits, 0x3f800000U, 0x7fc00000U);
  if (type == Type::bf16)
    return settled((bits + 0x7fffU + (bits >> 16 & 1U)) >> 16, 0x3f80, 0x7fc0);
  if (type == Type::e8m0) return settled(bits >> 23, 0, 0xff);
  if (type == Type::f16) return settled(round_to_half<Words>(scale), 0x3c00, 0x7e00);
  return settled(bit_cast<Words>(round_to_minifloat<Type::e4m3, Ints>(scale)), 0x38, 0xff);
}

// The least power of two that is not below a number. A subnormal one is first made normal.
template <class Words, class Floats>
BX_INLINE Floats power_above(Floats number) {
  const Floats one = Floats{} + 1.0F;
  const Words normal = bit_cast<Words>(number * (number < 0x1p-126F ? one * 0x1p24F : one));
  const auto power = bit_cast<Floats>((normal + 0x007fffffU) & kInfinityBits);
  return power * (number < 0x1p-126F ? one * 0x1p-24F : one);
}

// The bits of a block's scale, from those of its largest magnitude as a float32. `divide` must
// round correctly.
template <class Floats, class Ints, class Words, class Divide>
BX_INLINE Words derive_scale(Words largest, ScaleRule rule, Type type, const ScaleLimits& limits,
                             float tensor_scale, Divide divide) {
  Floats scale;
  if (rule == ScaleRule::floor || rule == ScaleRule::even) {
    const u32 top = (bit_cast<u32>(limits.largest) >> 23) - 127;
    const Words exponent = (largest + limits.half_step) >> 23;
    scale = largest == 0 ? Floats{} : widen_e8m0<Floats>(exponent > top ? exponent - top : Words{});
  } else {
    scale = divide(bit_cast<Floats>(largest), Floats{} + limits.divisor);
    if (rule == ScaleRule::ceil) {
      scale = power_above<Words>(scale);
    } else if (rule == ScaleRule::relative) {
      scale = divide(scale, Floats{} + tensor_scale);
      scale = scale > 0x1p-6F ? scale : Floats{} + 0x1p-6F;  // E4M3's least normal number
    } else {  // if it was rounded up, the largest could come back infinite
      const auto before = bit_cast<Floats>(bit_cast<Words>(scale) - 1U);
      scale = bit_cast<Words>(scale * limits.largest) == kInfinityBits ? before : scale;
    }
  }
  return narrow_scale<Words, Ints>(type, scale, largest >= kInfinityBits ? Words{} + 1U : Words{});
}

// Whether a value, times the factor that restores it, is infinite in the numbers' type.
BX_INLINE bool overflows(float value, float factor, const ScaleLimits& limits) {
  return bit_cast<float>(bit_cast<u32>(value * factor) & 0x7fffffffU) >= limits.overflow;
}

// A value that would overflow takes this code. An integer's codes are in the order of their values.
BX_INLINE u32 towards_zero(Type type, u32 code, float value) {
  return (is_integer(type) && value < 0 ? code + 1 : code - 1) & 0xffU;
}

}  // namespace bx
