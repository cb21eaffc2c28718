// From a block's largest magnitude to its scale, for both kernel families.
#pragma once

#include "plan/args.hpp"

namespace bx {

// `largest` is the bits of a float32 that has no sign. `divide` must round correctly.
template <class Divide>
BX_INLINE float block_scale(u32 largest, Type values, Scaling scaling, Divide divide) {
  constexpr u32 kInfinity = 0x7f800000U;
  constexpr u32 kLeastNormal = 0x00800000U;
  if (largest >= kInfinity) return bit_cast<float>(0x7fc00000U);
  const float limit = values == Type::e4m3 ? 448.0F : values == Type::e5m2 ? 57344.0F : 127.0F;
  u32 bits = bit_cast<u32>(divide(bit_cast<float>(largest), limit));
  if (bits == 0) return 1;
  if (scaling == Scaling::derives_powers_of_two) {
    // A subnormal number's bits are its multiple of the least one, so they round up as an integer.
    const u32 normal = bits < kLeastNormal ? bit_cast<u32>(float(int(bits))) : bits;
    const u32 rounded = (normal + kLeastNormal - 1) & kInfinity;
    bits = bits < kLeastNormal ? u32(int(bit_cast<float>(rounded))) : rounded;
  }
  return bit_cast<float>(bits);
}

}  // namespace bx
