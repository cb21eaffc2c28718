// Which loops of loops.hpp exist, for which types.
#pragma once

#include "cpu/loops.hpp"

namespace bx::BX_TARGET {

BX_INLINE constexpr bool is_half(Type type) { return is_among(kHalfTypes, type); }

// `own` is the compute type. A loop with a second input that varies is for the commonest work only:
// sums of one type, and scales of weights. One loop also joins bfloat16 with float8, and
// uint8 images to either half, which saves a pass through a buffer.
BX_INLINE constexpr bool has_real_loop(Type from, Type to, Second varies, Type own) {
  if (!has_role<kSource>(from) || (!has_role<kResult>(to) && to != Type::f32_odd)) return false;
  if (from == to) return from == own || (is_half(from) && varies != Second::a);
  if (varies == Second::y) return false;
  if (to == Type::bf16 && from == Type::e4m3) return true;
  if (to == Type::e4m3 && from == Type::bf16) return varies == Second::none;
  if (varies == Second::a)
    return (from == own && is_half(to)) || (to == own && has_role<kQuantized>(from));
  return from == own || to == own || (from == Type::u8 && is_half(to));
}

template <class Real, Second Varies, u32 Types>
[[gnu::noinline]] Loop real_loop_among(Type from, Type to) {
  Loop loop = nullptr;
  with_type<Types>(from, [&]<Type From>(TypeTag<From>) {
    with_type<Types>(to, [&]<Type To>(TypeTag<To>) {
      if constexpr (has_real_loop(From, To, Varies, kTypeOf<Real>))
        loop = real_loop<From, To, Real, Varies>;
    });
  });
  return loop;
}

// Or null. Float64 reaches the types that float32 holds by way of that.
template <class Real, Converts Dtypes, Second Varies = Second::none>
BX_INLINE Loop find_real_loop(Type from, Type to) {
  constexpr u32 kReals = (kTypesWith<kSource> | kTypesWith<kResult>)&~kTypesOfKind<Kind::complex>;
  constexpr u32 kOthers = Dtypes == Converts::nothing ? 0
                          : sizeof(Real) == 8
                              ? (kReals & kWideTypes) | only(Type::f32) | only(Type::f32_odd)
                          : Dtypes == Converts::all ? kReals & ~kWideTypes
                                                    : kHalfTypes;
  return real_loop_among<Real, Varies, only(kTypeOf<Real>) | kOthers>(from, to);
}

}  // namespace bx::BX_TARGET
