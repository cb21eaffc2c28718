// From a block's largest magnitude to its scale, for both kernel families.
#pragma once

#include "plan/args.hpp"

namespace bx {

BX_INLINE float largest_value(Type values) {
  float largest = 0;
  with_type<kTypesWith<kQuantized>>(values, [&]<Type T>(TypeTag<T>) {
    constexpr auto kLargest = float(kRowOf<T>.largest);
    largest = kLargest;
  });
  return largest;
}

// `largest` is the bits of a float32 that has no sign, and `limit` the largest value. `divide` must
// round correctly.
template <class Divide>
BX_INLINE float block_scale(u32 largest, float limit, ScaleRule rule, Divide divide) {
  constexpr u32 kInfinity = 0x7f800000U;
  constexpr u32 kLeastNormal = 0x00800000U;
  if (largest >= kInfinity) return bit_cast<float>(0x7fc00000U);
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
  u32 beyond = 0, half_step = 0;
  with_type<kTypesWith<kUnquantized>>(source, [&]<Type T>(TypeTag<T>) {
    constexpr auto kLargest = float(kRowOf<T>.largest);
    beyond = (bit_cast<u32>(kLargest) & kInfinity) + 0x00800000U;
  });
  with_type<kTypesWith<kQuantized>>(values, [&]<Type T>(TypeTag<T>) {
    constexpr int kDigits = kRowOf<T>.digits - int(is_integer(T));  // below a power of two
    half_step = 0x00800000U >> kDigits;
  });
  return bit_cast<float>(beyond - half_step - 1);
}

// Of a number or a vector. NaN stays.
template <class Floats>
BX_INLINE Floats limited(Floats values, Floats greatest) {
  const Floats below = greatest < values ? greatest : values;
  return -greatest > below ? -greatest : below;
}

}  // namespace bx
