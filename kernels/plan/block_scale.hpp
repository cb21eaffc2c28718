// From a block's largest magnitude to its scale, for both kernel families.
#pragma once

#include "plan/args.hpp"

namespace bx {

// `largest` is the bits of a float32 that has no sign. `divide` must round correctly.
template <class Divide>
BX_INLINE float block_scale(u32 largest, Type values, ScaleRule rule, Divide divide) {
  constexpr u32 kInfinity = 0x7f800000U;
  constexpr u32 kLeastNormal = 0x00800000U;
  if (largest >= kInfinity) return bit_cast<float>(0x7fc00000U);
  const float limit = values == Type::e4m3 ? 448.0F : values == Type::e5m2 ? 57344.0F : 127.0F;
  u32 bits = bit_cast<u32>(divide(bit_cast<float>(largest), limit));
  if (bits == 0) return 1;
  if (rule == ScaleRule::power_above) {
    // A subnormal number's bits are its multiple of the least one, so they round up as an integer.
    const u32 normal = bits < kLeastNormal ? bit_cast<u32>(float(int(bits))) : bits;
    const u32 rounded = (normal + kLeastNormal - 1) & kInfinity;
    bits = bits < kLeastNormal ? u32(int(bit_cast<float>(rounded))) : rounded;
  } else if (bit_cast<u32>(limit * bit_cast<float>(bits)) == kInfinity) {
    --bits;  // it was rounded up, so the largest would come back infinite
  }
  return bit_cast<float>(bits);
}

// Under a power of two, a number near the top of its type could round to the next power of two, and
// come back infinite. So magnitudes are first limited to this, the greatest that rounds down.
BX_INLINE float greatest_dividend(Type source, Type values, ScaleRule rule) {
  constexpr u32 kInfinity = 0x7f800000U;
  if (rule != ScaleRule::power_above) return bit_cast<float>(kInfinity);
  const u32 beyond = source == Type::f16 ? 0x47800000U : kInfinity;
  const int digits = values == Type::e4m3 ? 4 : values == Type::e5m2 ? 3 : 6;  // that it keeps
  return bit_cast<float>(beyond - (0x00800000U >> digits) - 1);
}

// Of a number or a vector. NaN stays.
template <class Floats>
BX_INLINE Floats limited(Floats values, Floats greatest) {
  const Floats below = greatest < values ? greatest : values;
  return -greatest > below ? -greatest : below;
}

}  // namespace bx
