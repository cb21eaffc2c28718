// Which loops of loops.hpp exist, for which types.
#pragma once

#include "cpu/loops.hpp"

namespace bx::BX_TARGET {

BX_INLINE constexpr bool is_half(Type type) { return type == Type::f16 || type == Type::bf16; }

// `own` is the compute type. A loop with a second input that varies is for the commonest work only:
// sums of one type, and scales of weights. One loop also joins bfloat16 with float8, and
// uint8 images to either half, which saves a pass through a buffer.
BX_INLINE constexpr bool has_real_loop(Type from, Type to, Second varies, Type own) {
  const bool is_quantized = from == Type::e4m3 || from == Type::e5m2 || from == Type::i8;
  if (from == kRoundedToOdd || to >= Type::boolean) return false;
  if (from == to) return from == own || (is_half(from) && varies != Second::a);
  if (varies == Second::y) return false;
  if (to == Type::bf16 && from == Type::e4m3) return true;
  if (to == Type::e4m3 && from == Type::bf16) return varies == Second::none;
  if (varies == Second::a) return (from == own && is_half(to)) || (to == own && is_quantized);
  return from == own || to == own || (from == Type::u8 && is_half(to));
}

template <class Real, Second Varies, Type... Types>
[[gnu::noinline]] Loop real_loop_among(Type from, Type to) {
  Loop loop = nullptr;
  with_value<Types...>(from, [&]<Type From> {
    with_value<Types...>(to, [&]<Type To> {
      if constexpr (has_real_loop(From, To, Varies, kTypeOf<Real>))
        loop = real_loop<From, To, Real, Varies>;
    });
  });
  return loop;
}

// Or null.
template <class Real, Converts Dtypes, Second Varies = Second::none>
BX_INLINE Loop find_real_loop(Type from, Type to) {
  if constexpr (Dtypes == Converts::nothing) {
    return real_loop_among<Real, Varies, kTypeOf<Real>>(from, to);
  } else if constexpr (sizeof(Real) == 8) {
    return real_loop_among<Real, Varies, Type::f64, Type::f32, Type::i32, Type::u32, kRoundedToOdd>(
        from, to);
  } else if constexpr (Dtypes == Converts::all) {
    return real_loop_among<Real, Varies, Type::f32, Type::f16, Type::bf16, Type::e4m3, Type::e5m2,
                           Type::u8, Type::i8, Type::u16, Type::i16, Type::boolean, Type::e8m0>(
        from, to);
  } else {
    return real_loop_among<Real, Varies, Type::f32, Type::f16, Type::bf16>(from, to);
  }
}

}  // namespace bx::BX_TARGET
