// Each type's way into the compute type, which is exact but for 64-bit integers, and its way out,
// which rounds once to nearest even. Every conversion is one of each, so pairs of types never
// multiply.
#pragma once

#include "cpu/vectors.hpp"
#include "plan/formats.hpp"

namespace bx::BX_TARGET {

using Floats = Vector<float>;
using Halves = Vector<u16, kVectorBytes / 2>;
#ifdef __SYCL_DEVICE_ONLY__
using NativeHalves = Vector<_Float16, sizeof(Halves)>;
#endif

template <class Real>
constexpr Type kTypeOf = sizeof(Real) == 8 ? Type::f64 : Type::f32;

BX_INLINE constexpr bool is_small_integer(Type type) {
  return type == Type::u8 || type == Type::i8 || type == Type::u16 || type == Type::i16;
}

#if defined(BX_X86) && defined(__AVX2__) && !defined(__AVX512F__)
#define BX_PACKS_BY_LANES
// AVX2 packs four vectors into one within each lane.
BX_INLINE Words in_order(Words lanes) {
  return shuffle(lanes, lanes, [](int i) { return i % 2 * 4 + i / 2; });
}
#endif

// One vector from `words(0)`, `words(1)` and so on, each word of which must fit a `Part`.
template <class Part>
BX_INLINE Words pack(auto words) {
#if defined(__SYCL_DEVICE_ONLY__)
  // With AVX-512, Intel's runtime merges a plain truncation into the store, which then does not
  // stream. Bytes are joined as words, since SPIR-V's vectors are short.
  if constexpr (sizeof(Part) == 2) {
    const auto pairs = bit_cast<Vector<u16>>(words(0) | words(1) << 16);
    return bit_cast<Words>(shuffle(pairs, pairs, [](int i) { return i % 8 * 2 + i / 8; }));
  } else {
    const auto bytes = [&](int i) BX_INLINED {
      return bit_cast<Vector<u32, 8>>(__builtin_convertvector(words(i), Vector<u8, 8>));
    };
    return join(join(bytes(0), bytes(1)), join(bytes(2), bytes(3)));
  }
#elif defined(BX_PACKS_BY_LANES)
  // The portable form would first clear the rest, and cross lanes in each step.
  const auto halves = [&](int i) BX_INLINED {
    return _mm256_packus_epi32(bit_cast<__m256i>(words(i)), bit_cast<__m256i>(words(i + 1)));
  };
  if (sizeof(Part) == 2) return bit_cast<Words>(_mm256_permute4x64_epi64(halves(0), 0xd8));
  return in_order(bit_cast<Words>(_mm256_packus_epi16(halves(0), halves(2))));
#else
  const auto half = [&](int i) BX_INLINED {
    if constexpr (sizeof(Part) == 2)
      return bit_cast<Vector<Part>>(words(i));
    else
      return bit_cast<Vector<Part>>(pack<u16>([&](int j) BX_INLINED { return words(2 * i + j); }));
  };
  return bit_cast<Words>(shuffle(half(0), half(1), [](int i) { return 2 * i; }));
#endif
}

BX_INLINE Floats from_half(Halves halves) {
#if defined(BX_X86) && defined(__AVX512F__)
  return _mm512_maskz_cvtph_ps(0xffff, bit_cast<__m256i>(halves));
#elif defined(BX_X86) && defined(__F16C__)
  return _mm256_cvtph_ps(bit_cast<__m128i>(halves));
#elif defined(__aarch64__)
  return bit_cast<Floats>(vcvt_f32_f16(bit_cast<float16x4_t>(halves)));
#elif defined(__SYCL_DEVICE_ONLY__)
  return __builtin_convertvector(bit_cast<NativeHalves>(halves), Floats);
#else
  return widen_half<Floats>(extend(halves));
#endif
}

BX_INLINE Halves to_half(Floats values) {
#if defined(BX_X86) && defined(__AVX512F__)
  return bit_cast<Halves>(_mm512_maskz_cvtps_ph(0xffff, values, 0));
#elif defined(BX_X86) && defined(__F16C__)
  return bit_cast<Halves>(_mm256_cvtps_ph(values, 0));
#elif defined(__aarch64__)
  return bit_cast<Halves>(vcvt_f16_f32(bit_cast<float32x4_t>(values)));
#elif defined(__SYCL_DEVICE_ONLY__)
  // With AVX512-FP16, Intel's runtime streams integers but not float16. Clamping the bits makes
  // them integers, and only turns one NaN into another.
  const auto bits = bit_cast<Halves>(__builtin_convertvector(values, NativeHalves));
  return __builtin_elementwise_min(bits, Halves{} + u16(0xfffe));
#else
  return __builtin_convertvector(round_to_half<Words>(values), Halves);
#endif
}

// A vector of `Real`, from as many elements of type `From`.
template <Type From, class Real>
BX_INLINE Vector<Real> widen(const char* from) {
  constexpr int kLength = kVectorBytes / sizeof(Real);
  const auto elements = [&]<class T>(T /*type*/) {
    return load<Vector<T, kLength * sizeof(T)>>(from);
  };
  using Signed = signed char;
  if constexpr (From == kTypeOf<Real>) {
    return load<Vector<Real>>(from);
  } else if constexpr (From == Type::f32 || From == Type::i32) {
    return extend<Real>(elements(std::conditional_t<From == Type::f32, float, int>{}));
  } else if constexpr (From == Type::u32) {
    return extend<Real>(elements(int{}) ^ int(1U << 31)) + 0x1p31;
  } else if constexpr (is_among(kLongIntegers, From)) {
    return widen_long<From, Vector<Real>>(elements(u64{}));
  } else if constexpr (From == Type::e8m0) {
    return widen_e8m0<Floats>(extend(elements(u8{})));
  } else if constexpr (From == Type::f16) {
    return from_half(elements(u16{}));
  } else if constexpr (From == Type::bf16) {
    return bit_cast<Floats>(extend(elements(u16{})) << 16);
  } else if constexpr (From == Type::e5m2) {
    return from_half(extend<u16>(elements(u8{})) << 8);
  } else if constexpr (From == Type::e4m3) {
    // Its bits, as a float16, are 2^-8 of its value. Only the largest magnitude carries into bit 14
    // when one is added, and that bit makes it NaN.
    const Halves bits = extend<u16>(elements(Signed{})) << 7 & u16(0xbf80);
    return from_half(bits | ((bits + u16(0x80)) & u16(0x4000))) * 256.0F;
  } else if constexpr (From == Type::e2m1) {  // in a byte of its own, as i4 is
    return widen_e2m1<Floats>(extend(elements(u8{})));
  } else if constexpr (From == Type::i4) {
    return __builtin_convertvector(extend<int>(elements(u8{})) - 8, Floats);
  } else if constexpr (From == Type::boolean) {
    return extend(elements(u8{})) != 0 ? Floats{} + 1 : Floats{};
  } else if constexpr (is_small_integer(From)) {
    using Byte = std::conditional_t<From == Type::u8, u8, Signed>;
    using Short = std::conditional_t<From == Type::u16, u16, short>;
    using T = std::conditional_t<size_of(From) == 1, Byte, Short>;
    return __builtin_convertvector(extend<int>(elements(T{})), Floats);
  } else {
    static_assert(kHasConversion<From>);
  }
}

// Rounding can't carry out of a NaN whose low half is clear, so such a one needs no test.
enum class Payloads : int { any, short_ones };

// A bfloat16, smaller float or small integer, in each word's low bits. The loop's arithmetic has
// quieted any NaN, so truncating one to bfloat16 keeps it NaN.
template <Type To, Payloads Nans>
BX_INLINE Words to_small(Floats values) {
  if constexpr (To == Type::bf16) {
    const Words bits = bit_cast<Words>(values);
    const Words to_even = 0x7fffU + (bits >> 16 & 1U);
    return (bits +
            (Nans == Payloads::any ? to_even & bit_cast<Words>(values == values) : to_even)) >>
           16;
  } else if constexpr (To == Type::e4m3 || To == Type::e5m2 || To == Type::e2m1) {
    return bit_cast<Words>(round_to_minifloat<To, Vector<int>>(values));
  } else if constexpr (To == Type::i4) {
    return (bit_cast<Words>(round_to_integer<To, float, Vector<int>>(values)) + 8U) & 0xfU;
  } else if constexpr (is_small_integer(To)) {
    return bit_cast<Words>(round_to_integer<To, float, Vector<int>>(values)) &
           ((1U << 8 * size_of(To)) - 1);
  } else {
    static_assert(kHasConversion<To>);
  }
}

// Truncates, and sets the last bit if anything was lost, so narrowing the result is like rounding
// once. It drops 29 bits, to fit float32. If |value| < 2, which bit 62 tells, it drops 37: float32
// then holds the result exactly even among bfloat16's subnormals.
template <class Doubles>
BX_INLINE Doubles round_to_odd(Doubles values) {
  const auto bits = bit_cast<Vector<u64>>(values);
  const auto lost = ((u64(1) << 37) - 1) >> (bits >> 59 & 8);
  return bit_cast<Doubles>((bits | ((bits & lost) + lost)) & ~lost);
}

// A vector of elements of type `To`, from `reals(0)`, `reals(1)` and so on.
template <Type To, class Real, Payloads Nans = Payloads::any>
BX_INLINE auto narrow(auto reals) {
  if constexpr (To == kTypeOf<Real>) {
    return reals(0);
  } else if constexpr (To == Type::i32 || To == Type::u32) {
    const auto words = [&](int i) BX_INLINED {
      return bit_cast<Floats>(round_to_integer<To, double, Vector<i64>>(reals(i)));
    };
    return shuffle(words(0), words(1), [](int i) { return 2 * i; });
  } else if constexpr (is_among(kLongIntegers, To)) {
    return round_to_long<To, Vector<u64>>(reals(0));
  } else if constexpr (sizeof(Real) == 8) {
    static_assert(To == Type::f32 || To == Type::f32_odd || kHasConversion<To>);
    const auto singles = [&](int i) BX_INLINED {
      const auto values = To == Type::f32_odd ? round_to_odd(reals(i)) : reals(i);
      return __builtin_convertvector(values, Vector<float, kVectorBytes / 2>);
    };
    return join(singles(0), singles(1));
  } else if constexpr (To == Type::f16) {
    return join(to_half(reals(0)), to_half(reals(1)));
#ifdef BX_PACKS_BY_LANES
  } else if constexpr (To == Type::e4m3 || To == Type::e5m2 || To == Type::e2m1) {
    // Packing with saturation keeps each sign, for less than it costs to move it within a word.
    const Floats four[] = {reals(0), reals(1), reals(2), reals(3)};
    const auto size = [&](int i) BX_INLINED {
      return bit_cast<__m256i>(round_to_minifloat<To, Vector<int>, false>(four[i]));
    };
    const auto sign = [&](int i) BX_INLINED {
      return bit_cast<__m256i>(is_packed(To) ? without_nan(four[i]) : four[i]);
    };
    const auto sizes = bit_cast<Words>(_mm256_packus_epi16(_mm256_packus_epi32(size(0), size(1)),
                                                           _mm256_packus_epi32(size(2), size(3))));
    const auto signs = bit_cast<Words>(_mm256_packs_epi16(_mm256_packs_epi32(sign(0), sign(1)),
                                                          _mm256_packs_epi32(sign(2), sign(3))));
    return in_order(sizes | (signs & 0x80808080U) >> (8 - kRowOf<To>.bits));
#endif
  } else {
    using Part = std::conditional_t<size_of(To) == 2, u16, u8>;
    return pack<Part>([&](int i) BX_INLINED { return to_small<To, Nans>(reals(i)); });
  }
}

}  // namespace bx::BX_TARGET
