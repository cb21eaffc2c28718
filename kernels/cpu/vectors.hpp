// Vector registers, and the few instructions that C++ has no portable spelling for.
//
// The cpu family is compiled once for each instruction set and once for SYCL. BX_TARGET names the
// namespace of each copy, so that the linker never exchanges one copy's function for another's.
#pragma once

#include <cassert>
#include <type_traits>
#include <utility>

#include "cpu/registers.hpp"

#if defined(__SSE2__) && !defined(__SYCL_DEVICE_ONLY__)
#define BX_X86
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

// BX_INLINE for a lambda.
#define BX_INLINED __attribute__((always_inline))

namespace bx::BX_TARGET {

#if defined(SYCL_LANGUAGE_VERSION)
constexpr Registers kRegisters = kSyclRegisters;
#elif defined(__AVX512F__)
constexpr Registers kRegisters{64, 64, 1};
#elif defined(__AVX2__)
constexpr Registers kRegisters{32, 64, 1};
#elif defined(BX_X86)
constexpr Registers kRegisters{16, 64, 0};
#else
constexpr Registers kRegisters{16, 64, 1};
#endif

constexpr int kVectorBytes = kRegisters.bytes;
constexpr bool kPicksBytes = kRegisters.picks_bytes != 0;

template <class T, int Bytes>
struct VectorOf {
  using type [[gnu::vector_size(Bytes)]] = T;
};

template <class T, int Bytes = kVectorBytes>
using Vector = typename VectorOf<T, Bytes>::type;

using Words = Vector<u32>;

template <class T>
BX_INLINE T load(const char* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
BX_INLINE void store(char* to, T value) {
  __builtin_memcpy(to, &value, sizeof value);
}

// Calls function.operator()<Value>() for the one of `Values` that is `value`, if there is one.
template <auto... Values>
BX_INLINE bool with_value(auto value, auto function) {
  return ((value == Values && (function.template operator()<Values>(), true)) || ...);
}

template <class T>
constexpr int kLengthOf = sizeof(T) / sizeof(T{}[0]);

// The vector of `element(i)`.
template <class T>
BX_INLINE T generate(auto element) {
  return [&]<int... I>(std::integer_sequence<int, I...>) BX_INLINED {
    return T{element(I)...};
  }(std::make_integer_sequence<int, kLengthOf<T>>());
}

// The vector of the index(i)-th elements of a and b, laid end to end. It is `Growth` times as long.
template <int Growth = 1, class T, class Index>
BX_INLINE auto shuffle(T a, T b, Index /*index*/) {
  return [&]<int... I>(std::integer_sequence<int, I...>) BX_INLINED {
#if __has_builtin(__builtin_shufflevector)
    return __builtin_shufflevector(a, b, Index{}(I)...);
#else  // GCC 11
    if constexpr (Growth == 1)
      return __builtin_shuffle(a, b, decltype(a == b){Index{}(I)...});
    else
      return Vector<std::decay_t<decltype(a[0])>, 2 * sizeof a>{
          (Index{}(I) < kLengthOf<T> ? a : b)[Index{}(I) % kLengthOf<T>]...};
#endif
  }(std::make_integer_sequence<int, Growth * kLengthOf<T>>());
}

// One vector of two, side by side.
BX_INLINE auto join(auto low, auto high) {
  return shuffle<2>(low, high, [](int i) { return i; });
}

// Combines a vector's elements in pairs, until one is left.
template <class T, int Distance = kLengthOf<T> / 2>
BX_INLINE auto fold_lanes(T lanes, auto combine) {
  if constexpr (Distance == 0) {
    return lanes[0];
  } else {
    const T others = shuffle(lanes, lanes, [](int i) { return i ^ Distance; });
    return fold_lanes<T, Distance / 2>(combine(lanes, others), combine);
  }
}

// A vector of copies of an element.
BX_INLINE Words repeated(const char* from, int size) {
  if (size == 4) return Words{} + load<u32>(from);
  const u64 low = size == 1   ? load<u8>(from) * 0x0101010101010101ULL
                  : size == 2 ? load<u16>(from) * 0x0001000100010001ULL
                              : load<u64>(from);
  const u64 high = size == 16 ? load<u64>(from + 8) : low;
  return bit_cast<Words>(generate<Vector<u64>>([=](int i) { return i % 2 == 0 ? low : high; }));
}

// A mask of a vector's first so many bytes, from kVectorBytes - 64 to 64.
BX_INLINE Words first_bytes(i64 count) {
  static constexpr u64 kBytes[16] = {~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL, ~0ULL};
  return load<Words>(reinterpret_cast<const char*>(kBytes) + 64 - count);
}

BX_INLINE i64 bytes_to_boundary(const char* address, i64 alignment) {
  return i64(-reinterpret_cast<u64>(address) & u64(alignment - 1));
}

// Each number of a vector as a `Wide` one.
template <class Wide = u32, class Narrow>
BX_INLINE auto extend(Narrow values) {
  using Result = Vector<Wide, kLengthOf<Narrow> * sizeof(Wide)>;
#if defined(BX_X86) && defined(__AVX2__) && !defined(__clang__)
  // GCC takes several steps for the other form, and folds a load of 8 bytes only into these.
  if constexpr (sizeof values == 8 && sizeof(Result) == 32) {
    const __m128i bytes = _mm_cvtsi64_si128(bit_cast<i64>(values));
    constexpr bool kIsSigned = std::is_signed_v<std::remove_reference_t<decltype(values[0])>>;
    return bit_cast<Result>(kIsSigned ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
  }
  return generate<Result>([=](int i) { return Wide(values[i]); });
#else
  return __builtin_convertvector(values, Result);
#endif
}

// Writes past the cache, which saves reading the line first. `to` is aligned.
template <class T>
BX_INLINE void stream(char* to, T value) {
  assert(bytes_to_boundary(to, sizeof value) == 0);
#if defined(__clang__)
  using Bits = Vector<u32, sizeof value>;
  __builtin_nontemporal_store(bit_cast<Bits>(value), reinterpret_cast<Bits*>(to));
#elif defined(BX_X86)
  if constexpr (sizeof value == 64) {
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to), bit_cast<__m512i>(value));
  } else if constexpr (sizeof value == 32) {
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to), bit_cast<__m256i>(value));
  } else {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to), bit_cast<__m128i>(value));
  }
#else
  store(to, value);
#endif
}

// The same, where `to` is aligned only to a lane.
BX_INLINE void stream_lanes(char* to, Words words) {
  const char* const lanes = reinterpret_cast<const char*>(&words);
#pragma GCC unroll 4
  for (int at = 0; at < kVectorBytes; at += kLaneBytes)
    stream(to + at, load<Vector<u32, kLaneBytes>>(lanes + at));
}

// Streaming stores are weakly ordered: a thread fences before it reports its work done.
BX_INLINE void fence_streams() {
#if defined(__SYCL_DEVICE_ONLY__)
  sycl::atomic_fence(sycl::memory_order::seq_cst, sycl::memory_scope::device);
#elif defined(BX_X86)
  _mm_sfence();
#else
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

// A hint: the address need not be valid. The line waits in the second-level cache, where it
// evicts nothing of the stage.
BX_INLINE void prefetch(const char* address) {
#ifdef __SYCL_DEVICE_ONLY__
  __spirv_ocl_prefetch((const __attribute__((opencl_global)) unsigned char*)address, 1);
#else
  __builtin_prefetch(address, 0, 2);
#endif
}

// Copies any number of bytes without calling memcpy, whose overhead short rows can't afford.
template <int Piece = kVectorBytes>
BX_INLINE void copy_bytes(char* to, const char* from, i64 bytes) {
  using Part = Vector<u32, max(Piece, 8)>;
  if (bytes >= Piece) {
    const auto copy_piece = [&](i64 at) {
      if constexpr (Piece >= 16) {
        store(to + at, load<Part>(from + at));
      } else {
        __builtin_memcpy(to + at, from + at, Piece);
      }
    };
    copy_piece(0);
    if constexpr (Piece == kVectorBytes) {
      for (i64 at = Piece; at < bytes - Piece; at += Piece) copy_piece(at);
    }
    copy_piece(bytes - Piece);
  } else if constexpr (Piece > 1) {
    copy_bytes<Piece / 2>(to, from, bytes);
  }
}

}  // namespace bx::BX_TARGET
