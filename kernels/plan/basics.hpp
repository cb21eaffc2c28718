// Integers and small helpers. NVRTC compiles this file, so it includes nothing.
#pragma once

#ifdef __CUDACC_RTC__
#define BX_INLINE __device__ __forceinline__
#else
#define BX_INLINE [[gnu::always_inline]] inline
#endif

namespace bx {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

template <class T>
BX_INLINE constexpr T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
BX_INLINE constexpr T max(T a, T b) {
  return a < b ? b : a;
}

// Of numbers that are not negative. Many processors divide 32 bits three times as fast as 64.
BX_INLINE constexpr i64 quotient(i64 a, i64 b) {
  return (a | b) >> 32 == 0 ? u32(a) / u32(b) : a / b;
}

BX_INLINE constexpr i64 ceil_div(i64 a, i64 b) { return quotient(a + b - 1, b); }

BX_INLINE constexpr i64 round_up(i64 value, i64 step) { return ceil_div(value, step) * step; }

BX_INLINE constexpr i64 magnitude(i64 stride) { return stride < 0 ? -stride : stride; }

template <class To, class From>
BX_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
#ifdef __CUDACC_RTC__
  memcpy(&to, &from, sizeof to);
#else
  __builtin_memcpy(&to, &from, sizeof to);
#endif
  return to;
}

}  // namespace bx
